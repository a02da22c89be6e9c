package declared

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

// Ticket fetches the ticket of a key that the declaration's pattern matches.
func (s *Source) Ticket(ctx context.Context, key string) (title, text string, err error) {
	ticket := s.cfg.Declaration.Ticket
	groups := ticket.Match.FindStringSubmatch(key)
	if groups == nil {
		return "", "", errors.New("it has no such keys")
	}
	for _, account := range s.cfg.Accounts {
		var reply gjson.Result
		if reply, err = s.call(ctx, ticket.Call, ticketValues(groups[min(1, len(groups)-1)]), account); err != nil {
			continue
		}
		reply = unwrap(reply, ticket.Title)
		if title = s.Clean(reply.Get(ticket.Title).String()); title != "" {
			return title, s.Cut(prose(field(reply, ticket.Text)), 8<<10), nil
		}
		err = fmt.Errorf("its reply has no title: %s", s.Quote(reply.String()))
	}
	return "", "", err
}

// prose reads a string, or the text of a tree in Atlassian's document format.
func prose(node gjson.Result) string {
	if !node.IsObject() {
		return node.String()
	}
	text := node.Get("text").Str
	for _, child := range node.Get("content").Array() {
		text += prose(child)
	}
	if node.Get("content.0.text").Exists() {
		text += "\n"
	}
	return text
}
