package cli

import (
	"wf/internal/serve/trace"
	"wf/internal/ui"
	"wf/runner"
)

// startTracing exports this command's runs, if the environment asks for that.
func (a *app) startTracing() (flush func()) {
	tracer := trace.New(a.getenv, runner.Version, func(err error) { a.err.Say(ui.Yellow, "wf: %v", err) })
	if tracer == nil {
		return func() {}
	}
	a.observe = tracer.Observe
	return tracer.Close
}
