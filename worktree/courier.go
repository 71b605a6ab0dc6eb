package worktree

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"wf/internal/git"
)

// Courier moves one run's parcels through a remote, in batches. All that it has
// sent hangs on one ref, whose commits each have a batch and the one before as
// parents, so a push or a fetch costs no more after a thousand calls. It is safe for concurrent use.
type Courier struct {
	store  Store
	remote git.Remote
	side   Side
	name   string // of its ref, within its side
	base   git.ID
	crowd  func() int
	ctx    context.Context
	cancel context.CancelFunc

	sending  batcher[*consignment]
	chain    git.ID   // belongs to sending
	out      outbound // belongs to sending
	fetching batcher[git.ID]
	whole    bool            // the last fetch came to its end; belongs to fetching
	stocked  map[git.ID]bool // the manifests whose content is here; belongs to fetching

	mu       sync.Mutex
	sent     map[Tip]git.ID
	arrived  map[git.ID]bool
	carriers map[git.ID]git.ID // a parcel for each tree of carried files
}

type consignment struct {
	Parcel
	id git.ID
}

// NewCourier starts nothing yet. base is the commit that all of the run's work is built on,
// and crowd tells how many calls are under way on this side.
func (s Store) NewCourier(remote git.Remote, side Side, base git.ID, crowd func() int) *Courier {
	c := &Courier{
		store: s, remote: remote, side: side, name: strings.ToLower(rand.Text()[:10]), base: base, crowd: crowd,
		out: outbound{listed: map[git.ID]bool{}}, stocked: map[git.ID]bool{},
		sent: map[Tip]git.ID{}, arrived: map[git.ID]bool{}, carriers: map[git.ID]git.ID{},
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	// A transfer starts several programs. The more calls could share one, the longer
	// it pays to gather them; a lone call waits for nothing.
	rest := func() { c.pause(min(time.Duration(crowd()-1)*restPerCall, longestRest)) }
	c.sending.do, c.sending.rest, c.fetching.do, c.fetching.rest = c.push, rest, c.fetch, rest
	return c
}

// The pause between two transfers.
const (
	restPerCall = 40 * time.Millisecond
	longestRest = 350 * time.Millisecond
)

// pause reports false if the courier is closed first.
func (c *Courier) pause(d time.Duration) bool {
	select {
	case <-c.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Close cuts off what is under way.
func (c *Courier) Close() {
	c.cancel()
	c.sending.worker.Wait()
	c.fetching.worker.Wait()
}

// Send returns once the remote has the parcel, and gives the name by which to Receive it.
func (c *Courier) Send(ctx context.Context, p Parcel) (git.ID, error) {
	if id := c.sentBefore(p); id != "" {
		return id, nil
	}
	item := &consignment{Parcel: p}
	if err := c.sending.add(ctx, item); err != nil {
		return "", err
	}
	return item.id, nil
}

func (c *Courier) sentBefore(p Parcel) git.ID {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p.Payload != nil {
		return ""
	}
	return c.sent[p.Tip]
}

func (c *Courier) push(items []*consignment) error {
	items = slices.DeleteFunc(items, func(item *consignment) bool {
		item.id = c.sentBefore(item.Parcel)
		return item.id != ""
	})
	if len(items) == 0 {
		return nil
	}
	pointers, err := c.sendContent(items)
	if err != nil {
		return err
	}
	var chain, manifest git.ID
	err = c.store.Publish([]git.ID{cmp.Or(c.chain, c.base)}, func() (_ []git.RefUpdate, err error) {
		if manifest, err = c.out.next(c.store.Repo, pointers); err == nil {
			chain, err = c.bundle(items, manifest)
		}
		return []git.RefUpdate{{Ref: c.store.courierRefs() + string(c.side) + c.name, New: chain}}, err
	})
	if err != nil {
		return err
	}
	updates := []git.RefUpdate{{Ref: c.store.RemoteRefs() + string(c.side) + c.name, New: chain}}
	if c.chain == "" && c.side == RunSide {
		// A worker that has not fetched the chain's latest commit would otherwise push all history back.
		updates = append(updates, git.RefUpdate{Ref: c.store.RemoteRefs() + string(c.side) + "base", New: c.base})
	}
	if err := c.persist(func() error { return c.store.PushRefs(c.ctx, c.remote, updates...) }); err != nil {
		return err
	}
	c.chain = chain
	c.out.advance(manifest, pointers, items[0].Tip)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, item := range items {
		if item.Payload == nil && c.side == RunSide { // a worker cannot tell when the run clears the remote
			c.sent[item.Tip] = item.id
		}
		c.carriers[item.Tip.Carried] = item.id
	}
	return nil
}

// bundle writes the parcels, and the chain's next commit.
func (c *Courier) bundle(items []*consignment, manifest git.ID) (_ git.ID, err error) {
	parents := map[git.ID]bool{cmp.Or(c.chain, c.base): true}
	for _, item := range items {
		c.mu.Lock()
		alike := cmp.Or(c.carriers[item.Tip.Carried], c.carriers[item.From.Carried])
		c.mu.Unlock()
		if item.id, err = item.write(c.store.Repo, alike, manifest); err != nil {
			return "", err
		}
		parents[item.id] = true
	}
	return c.store.WriteCommit(git.OwnCommit("", slices.Sorted(maps.Keys(parents)), time.Now().Unix(), "wf: parcels"))
}

// persist tries a transfer again for a few seconds, which outlasts a dropped connection or a lock.
func (c *Courier) persist(transfer func() error) error {
	err := transfer()
	for began, pause := time.Now(), 200*time.Millisecond; err != nil && time.Since(began) < 2*time.Second && c.pause(pause); pause *= 2 {
		err = transfer()
	}
	return err
}

// ErrNoParcel reports a parcel that the remote does not have.
var ErrNoParcel = errors.New("the call's files are not there")

// Receive returns once the repository has a parcel that the other side has sent, and gives its payload.
func (c *Courier) Receive(ctx context.Context, parcel git.ID) ([]byte, error) {
	if !c.hasArrived(parcel) {
		if err := c.fetching.add(ctx, parcel); err != nil {
			return nil, err
		}
		if !c.hasArrived(parcel) {
			return nil, ErrNoParcel
		}
	}
	payload, err := parcelEntry(c.store.Repo, parcel, parcelPayload)
	if err != nil || payload == "" {
		return nil, err
	}
	return c.store.Read(payload)
}

func (c *Courier) hasArrived(parcel git.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.arrived[parcel]
}

// fetch is the only one to look for a parcel's commit, which git stores before the rest.
func (c *Courier) fetch(parcels []git.ID) error {
	if !c.whole || slices.ContainsFunc(parcels, func(id git.ID) bool { return !c.store.Has(id) }) {
		other, known := string(RunSide), ""
		if c.side == RunSide {
			other, known = string(WorkerSide), c.store.courierRefs()
		}
		err := c.persist(func() error {
			return c.store.FetchRefs(c.ctx, c.remote, known, git.Mirror{Theirs: c.store.RemoteRefs() + other, Ours: c.store.courierRefs() + other})
		})
		if c.whole = err == nil; err != nil {
			return err
		}
	}
	manifests := make([]git.ID, len(parcels))
	for i, parcel := range parcels {
		manifests[i], _ = parcelEntry(c.store.Repo, parcel, parcelManifest) // Receive reports a parcel that is not there
	}
	if err := c.fetchContent(manifests); err != nil {
		return err
	}
	for _, parcel := range parcels {
		if carried, err := parcelEntry(c.store.Repo, parcel, parcelCarried); err == nil {
			c.mu.Lock()
			c.arrived[parcel], c.carriers[carried] = true, parcel
			c.mu.Unlock()
		}
	}
	return nil
}
