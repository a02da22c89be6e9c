package profile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

var recordedCall = regexp.MustCompile(`(?m)^\s+([^(\s]+)\(.*\)(?:\s+line: (-?\d+))?$`)

// trackMemory has the flight recorder sample the objects that are allocated from now on and stay alive.
// It picks them by size, so each stands for an equal share of the heap's growth.
func (j *jvm) trackMemory(ctx context.Context) (func(context.Context) ([]sample, error), error) {
	printer, err := exec.LookPath("jfr")
	if err != nil {
		return nil, errors.New("the JDK's jfr is not on PATH")
	}
	const event = " +jdk.OldObjectSample#"
	output, err := j.Ask(ctx, "jcmd", "JFR.start name=loadgate settings=none"+event+"enabled=true"+event+"stackTrace=true")
	if err != nil {
		return nil, err
	}
	if !strings.Contains(output, "Started recording") {
		return nil, fmt.Errorf("the flight recorder, which needs Java 17, did not start: %s", output)
	}
	before, err := j.LiveBytes(ctx)
	return func(ctx context.Context) ([]sample, error) {
		after, err := j.LiveBytes(ctx)
		if err != nil {
			return nil, err
		}
		printed, err := j.printRecording(ctx, printer)
		objects := strings.Split(printed, "jdk.OldObjectSample {")[1:]
		var samples []sample
		for _, object := range objects {
			found := sample{Kind: Retained, Value: (after - before) / int64(len(objects)), Count: 1}
			for _, call := range recordedCall.FindAllStringSubmatch(object, -1) {
				found.Stack = append(found.Stack, javaFrame(call[1], "", call[2]))
			}
			samples = append(samples, found)
		}
		return samples, err
	}, err
}

// printRecording gives jfr a copy, which the service cannot swap for a link.
func (j *jvm) printRecording(ctx context.Context, printer string) (string, error) {
	name := fmt.Sprint(j.PID, ".jfr")
	if _, err := j.Ask(ctx, "jcmd", `JFR.stop name=loadgate filename="`+filepath.Join(j.folderPath, name)+`"`); err != nil {
		return "", err
	}
	recorded, err := readFile(j.folder, name, maxAnswerBytes)
	if err != nil {
		return "", err
	}
	duplicate, err := os.CreateTemp("", "loadgate-*.jfr")
	if err != nil {
		return "", err
	}
	defer os.Remove(duplicate.Name())
	_, err = duplicate.Write(recorded)
	if err := errors.Join(err, duplicate.Close()); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, printer, "print", "--events", "jdk.OldObjectSample", "--stack-depth", "64", duplicate.Name())
	cmd.Env = append(os.Environ(), "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xmx256m")
	printed, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("jfr print: %w", err)
	}
	return string(printed), nil
}
