package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/sashabaranov/go-openai"

	"wf/agents"
)

// openAIModel is the default at OpenAI itself.
const openAIModel = "gpt-6.2-sol"

// openAI speaks chat completions, which providers cache without being asked.
type openAI struct {
	client *openai.Client
	url    string
	header http.Header
	own    bool // the server is OpenAI's
}

func newOpenAI(url, key string) openAI {
	config := openai.DefaultConfig(key)
	config.BaseURL = strings.TrimRight(cmp.Or(url, config.BaseURL), "/")
	config.HTTPClient = transport{}
	config.EmptyMessagesLimit = 1 << 20 // gateways send comments while a model thinks
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	return openAI{
		client: openai.NewClientWithConfig(config), url: config.BaseURL, header: header,
		own: strings.HasPrefix(config.BaseURL, "https://api.openai.com/"),
	}
}

// defaultModel takes a server's model if it has just one, as llama.cpp does.
func (o openAI) defaultModel(ctx context.Context) (string, error) {
	if o.own {
		return openAIModel, nil
	}
	list, err := o.client.ListModels(ctx)
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), fmt.Errorf("no model is set, and the server lists none: %w", asFailure(err)))
	}
	var names []string
	for _, model := range list.Models {
		names = append(names, model.ID)
	}
	if len(names) != 1 {
		return "", agents.Failf(agents.Terminal, "choose a model with --model or in the config; the server has [%s]", agents.Clip(strings.Join(names, ", "), 500))
	}
	return names[0], nil
}

func (o openAI) complete(ctx context.Context, c *conversation, tools []tool) (reply, error) {
	req := newChatRequest(c, tools)
	if err := openai.NewReasoningValidator().Validate(req.ChatCompletionRequest); err != nil {
		return reply{}, agents.Failf(agents.Terminal, "%s: %v; try api: responses in the config", c.Model, err)
	}
	var r chatReply
	for chunk, err := range post[chatChunk](ctx, o.url+"/chat/completions", o.header, req) {
		if err == nil {
			err = r.add(chunk)
		}
		if err != nil {
			return reply{usage: r.usage}, err
		}
	}
	return r.finish()
}

var errFiltered = agents.Failf(agents.Terminal, "the provider's content filter stopped the answer")
