package account

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/loadgate/loadgate/internal/repo/openapi"
)

// User is who is signed up and logged in. Password may be a ${NAME}.
type User struct{ Name, Email, Password string }

// object is a JSON object whose fields the service chooses.
type object map[string]any

func (o object) encoded() json.RawMessage {
	data, _ := json.Marshal(o) // it holds only what JSON can
	return data
}

// addTo writes nested fields as user[name].
func (o object) addTo(form url.Values, outer string) {
	for name, value := range o {
		if outer != "" {
			name = outer + "[" + name + "]"
		}
		if inner, ok := value.(map[string]any); ok {
			object(inner).addTo(form, name)
		} else {
			form.Set(name, fmt.Sprint(value))
		}
	}
}

var (
	passwordField = regexp.MustCompile(`(?i)^(plain|new|confirm|re|repeat)?_?(password|passwd|pass)_?([12]|confirm(ation)?|repeat|again)?$`)
	emailField    = regexp.MustCompile(`(?i)^(user_?)?e?_?mail(_?address)?$`)
	loginField    = regexp.MustCompile(`(?i)^(user(_?name)?|login|identi(fier|ty)|(user_?name|login)_?or_?email)$`)
	nameField     = regexp.MustCompile(`(?i)^((first|last|full|display|nick)_?)?name$`)
)

// valueOf is the user's value for a field, or "". login is what goes where a user's name is asked for.
func (u User) valueOf(field, login string) string {
	switch {
	case passwordField.MatchString(field):
		return u.Password
	case emailField.MatchString(field):
		return u.Email
	case loginField.MatchString(field):
		return login
	case nameField.MatchString(field):
		return u.Name
	}
	return ""
}

// described fills in the body that the spec describes. It is nil unless that has a password.
func (u User) described(op *openapi.Operation, login string) object {
	if op == nil || op.Op.RequestBody == nil || op.Op.RequestBody.Value == nil {
		return nil
	}
	content := op.Op.RequestBody.Value.Content
	for _, mediaType := range slices.Sorted(maps.Keys(content)) {
		if body, hasPassword := u.fill(content[mediaType].Schema, login, 0); hasPassword {
			return body
		}
	}
	return nil
}

func (u User) fill(ref *openapi3.SchemaRef, login string, depth int) (body object, hasPassword bool) {
	const mostNested = 3
	if ref == nil || ref.Value == nil || depth > mostNested {
		return nil, false
	}
	schema, body := ref.Value, object{}
	for _, part := range slices.Concat(schema.AllOf, schema.OneOf, schema.AnyOf) {
		if inner, found := u.fill(part, login, depth+1); found || slices.Contains(schema.AllOf, part) {
			maps.Copy(body, inner)
			hasPassword = hasPassword || found
		}
	}
	for name, property := range schema.Properties {
		if property.Value == nil || property.Value.ReadOnly {
			continue
		}
		required := slices.Contains(schema.Required, name)
		switch inner, found := u.fill(property, login, depth+1); {
		case found || required && len(inner) > 0:
			body[name], hasPassword = map[string]any(inner), hasPassword || found
		case len(inner) == 0 && u.valueOf(name, login) != "" && (required || !nameField.MatchString(name)):
			body[name], hasPassword = u.valueOf(name, login), hasPassword || passwordField.MatchString(name)
		case required:
			body[name] = u.anyValue(name, property.Value)
		}
	}
	return body, hasPassword
}

// anyValue is for a required field that says nothing of who the user is.
func (u User) anyValue(name string, schema *openapi3.Schema) any {
	choice := slices.IndexFunc(schema.Enum, func(value any) bool { return !strings.Contains(fmt.Sprint(value), "UNSPECIFIED") })
	switch {
	case name == "grant_type":
		return "password"
	case choice >= 0:
		return schema.Enum[choice]
	case schema.Type.Includes(openapi3.TypeBoolean):
		return true
	case schema.Type.Includes(openapi3.TypeInteger), schema.Type.Includes(openapi3.TypeNumber):
		return 1
	case schema.Type.Includes(openapi3.TypeArray):
		return []string{}
	}
	return u.Name
}

// signUpBodies lists the bodies to try, the likeliest first.
func (u User) signUpBodies(op *openapi.Operation) []object {
	if body := u.described(op, u.Name); body != nil {
		return []object{body}
	}
	whole := object{"username": u.Name, "email": u.Email, "password": u.Password}
	return []object{
		whole, {"user": map[string]any(whole)}, {"email": u.Email, "password": u.Password}, {"username": u.Name, "password": u.Password},
		{"name": u.Name, "email": u.Email, "password": u.Password, "password_confirmation": u.Password},
		{"username": u.Name, "email": u.Email, "password1": u.Password, "password2": u.Password},
	}
}

func (u User) loginBodies(op *openapi.Operation) []object {
	if body := u.described(op, u.Name); body != nil {
		return slices.CompactFunc([]object{body, u.described(op, u.Email)}, func(a, b object) bool { return string(a.encoded()) == string(b.encoded()) })
	}
	byName, byEmail := object{"username": u.Name, "password": u.Password}, object{"email": u.Email, "password": u.Password}
	bodies := []object{byName, byEmail, {"user": map[string]any(byEmail)}, {"user": map[string]any(byName)}}
	if u.Email != u.Name {
		bodies = append(bodies, object{"username": u.Email, "password": u.Password})
	}
	return bodies
}

var (
	word = regexp.MustCompile(`[A-Za-z_]+[12]?`)
	// usualFields are what a sign-up may want beside those of a user, and may not describe as required.
	usualFields = regexp.MustCompile(`^(group|organi[sz]ation|company|team|workspace|household)(_?[nN]ame)?$`)
)

// learn adds to a body the fields that a refusal names, and reports whether there were any.
func (u User) learn(body object, refusal string) (learnt bool) {
	if inner, ok := body["user"].(map[string]any); ok && len(body) == 1 {
		body = inner
	}
	for _, name := range word.FindAllString(refusal, -1) {
		value := u.valueOf(name, u.Name)
		if usualFields.MatchString(name) {
			value = u.Name
		}
		if _, has := body[name]; !has && value != "" && name != "user" && name[0] >= 'a' {
			body[name], learnt = value, true
		}
	}
	return learnt
}
