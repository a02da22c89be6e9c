package otlp

import (
	"encoding/binary"
	"errors"
	"net/http"
	"strings"
)

// An export over gRPC is one message in and one out, which net/http can serve without gRPC's library.
const (
	grpcType     = "application/grpc"
	grpcServices = "/opentelemetry.proto.collector."
	// framePrefix is a flag for compression, and the message's length.
	framePrefix = 5
)

var grpcCodes = map[int]string{
	http.StatusOK: "0", http.StatusBadRequest: "3", http.StatusRequestEntityTooLarge: "8", http.StatusUnsupportedMediaType: "12",
}

func isGRPC(request *http.Request) bool { return strings.HasPrefix(request.URL.Path, grpcServices) }

func unframe(frame []byte) (batch, error) {
	if len(frame) < framePrefix || int(binary.BigEndian.Uint32(frame[1:])) != len(frame)-framePrefix {
		return batch{}, errors.New("not one gRPC message")
	}
	return batch{gzip: frame[0] == 1, body: frame[framePrefix:]}, nil
}

func answerGRPC(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", grpcType)
	w.Header().Set(http.TrailerPrefix+"Grpc-Status", grpcCodes[status])
	w.Header().Set(http.TrailerPrefix+"Grpc-Message", message)
	if status == http.StatusOK {
		_, _ = w.Write(make([]byte, framePrefix)) // An exporter that has gone needs no answer.
	}
	// Unflushed, the reply would get a Content-Length, which gRPC's have not.
	_ = http.NewResponseController(w).Flush()
}
