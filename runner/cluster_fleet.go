package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wf/agents"
	"wf/journal"
	"wf/runner/cluster"
	"wf/worktree"
)

// fleet is a run's end of a cluster. It connects when it is first needed, so
// that a replay needs no server. A nil fleet is a run on one machine.
type fleet struct {
	run *Run
	venue

	connect func() error
	// client, courier and convoy are set by connect.
	client  atomic.Pointer[cluster.Client]
	courier *worktree.Courier
	convoy  *worktree.Convoy

	// unclaimed holds the tickets of earlier attempts by call. It belongs to the loop.
	unclaimed map[placed]ticketed
	// busy counts the calls that are out, and room tells of one fewer.
	busy atomic.Int64
	room chan struct{}
}

var errNoAgentOnWorkers = agents.Failf(agents.Missing, "no worker has an agent. A worker uses only its own programs, keys and config; wf doctor on its machine says what it lacks")

// chooseFleet settles where the run's calls go, and leaves in the settings what may be stored of that.
func (r *Run) chooseFleet() error {
	v, err := r.chooseVenue(&r.settings)
	if err != nil || v.Address == "" {
		return err
	}
	r.fleet = &fleet{run: r, venue: v, room: make(chan struct{}, 1)}
	r.fleet.connect = sync.OnceValue(r.fleet.dial)
	return nil
}

// mayLeave refuses to send uncommitted work unasked.
func (r *Run) mayLeave(uncommitted []string) error {
	if r.fleet == nil || len(uncommitted) == 0 || r.settings.SendUncommitted || r.request.DryRun {
		return nil
	}
	slices.Sort(uncommitted)
	return fmt.Errorf("the workers would get your uncommitted work in %s through %s; allow that with --send-uncommitted, or leave it out with --base HEAD",
		listSome(slices.Compact(uncommitted)), r.fleet.remote)
}

// suspending makes an error one that suspends the run.
func suspending(err error) error { return agents.Failf(agents.Missing, "%v", err) }

func (f *fleet) dial() error {
	r := f.run
	client, err := f.reach(context.Background(), r.store.Checkout.Dir)
	if err != nil {
		return suspending(err)
	}
	f.courier = r.store.NewCourier(f.remote, worktree.RunSide, r.attempt.Base.Head, func() int { return int(f.busy.Load()) })
	f.convoy = worktree.NewConvoy(f.courier)
	f.client.Store(client)
	return nil
}

// muster asks the workers what a script can use, before it starts. If none
// answers, it suspends the run and gives nil.
func (f *fleet) muster() []string {
	r := f.run
	err := f.await()
	if err != nil {
		r.suspended.Store(&err)
		return nil
	}
	r.settings.Namespace, r.attempt.BackendTypes = f.client.Load().Namespace, map[string]string{}
	for _, m := range f.client.Load().Members() {
		if m.Version != clusterVersion() {
			r.notes = append(r.notes, fmt.Sprintf("The worker %s takes no calls: it has wf %s, and this run has %s.", m.Name, m.Version, clusterVersion()))
		}
	}
	for _, m := range slices.Backward(f.members()) {
		for _, b := range m.Backends {
			r.attempt.BackendTypes[b.Name] = b.Type
		}
	}
	return append([]string{}, f.backends()...)
}

// await fails unless a worker answers.
func (f *fleet) await() error {
	if err := f.connect(); err != nil {
		return err
	}
	if err := f.client.Load().Await(context.Background(), cluster.Need{Version: clusterVersion()}); err != nil {
		return suspending(err)
	}
	return nil
}

// members gives the workers that are known to be there and of this version.
func (f *fleet) members() []cluster.Member {
	client := f.client.Load()
	if client == nil {
		return nil
	}
	return slices.DeleteFunc(client.Members(), func(m cluster.Member) bool { return m.Version != clusterVersion() })
}

// backends names those of the first attempt's workers, or else what the workers have now.
func (f *fleet) backends() []string {
	names := f.run.attempt.Backends
	if len(names) > 0 || f.run.request.DryRun {
		return names
	}
	if f.client.Load() == nil {
		_ = f.await() // the first call reports it
	}
	for _, m := range f.members() {
		for _, b := range m.Backends {
			if !slices.Contains(names, b.Name) {
				names = append(names, b.Name)
			}
		}
	}
	return names
}

// capacity is how many calls may be out. By default each of the workers' slots
// has a call that runs, and one on its way. A budget is kept more closely without that one.
func (f *fleet) capacity() int {
	s := f.run.settings
	if s.Concurrency > 0 {
		return s.Concurrency
	}
	slots := 0
	for _, m := range f.members() {
		slots += m.Slots
	}
	if slots = cmp.Or(slots, 1); s.TokenBudget > 0 || s.MaxCost > 0 {
		return slots
	}
	return 2 * slots
}

// enter waits until one more call may be out. One goroutine calls it.
func (f *fleet) enter() (leave func()) {
	if f == nil {
		return func() {}
	}
	for int(f.busy.Load()) >= f.capacity() && f.run.ctx.Err() == nil {
		select {
		case <-f.room:
		case <-f.run.ctx.Done():
		case <-time.After(100 * time.Millisecond): // a worker may have come
		}
	}
	f.busy.Add(1)
	return func() {
		f.busy.Add(-1)
		select {
		case f.room <- struct{}{}:
		default:
		}
	}
}

// watch tells the user when the cluster keeps the run waiting, until the run ends.
func (f *fleet) watch() {
	for told := ""; ; {
		select {
		case <-f.run.ctx.Done():
			return
		case <-time.After(time.Second):
		}
		if client := f.client.Load(); client != nil {
			if concern := client.Concern(); concern != told {
				f.run.note(cmp.Or(concern, "The cluster answers again."))
				told = concern
			}
		}
	}
}

// dismiss ends the attempt's dealings with the cluster, once the loop has
// ended. The remote is cleared unless calls are still out. With recall, those
// that an earlier attempt sent and this one did not make are brought in first.
func (f *fleet) dismiss(recall bool) {
	if f == nil || f.run.request.DryRun {
		return
	}
	r := f.run
	if recall {
		f.recallUnclaimed()
	}
	f.close()
	if len(r.journal.State().Away) > 0 || !r.store.HasTravelled() {
		return
	}
	if err := r.store.ClearRemote(context.Background(), f.remote); err != nil {
		r.record(journal.Record{Type: journal.Note, Message: fmt.Sprintf("%s* stays on the remote until wf clean can remove it: %v", r.store.RemoteRefs(), err)})
	}
}

func (f *fleet) close() {
	if f != nil && f.client.Load() != nil {
		f.convoy.Close()
		f.courier.Close()
		f.client.Load().Close()
	}
}
