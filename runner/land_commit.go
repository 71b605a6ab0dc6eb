package runner

import (
	"fmt"
	"strings"
	"time"

	"wf/internal/git"
	"wf/journal"
	"wf/worktree"
)

// conclude writes the commits for what has stayed in the queue, and describes the landing.
func (l *landing) conclude() (record journal.Landing, err error) {
	repo, r := l.ws.Repo, &l.result
	record = journal.Landing{Applied: l.Apply, Branch: l.checkout.Branch, Head: l.checkout.Head, Sources: []git.ID{}}
	var works []worktree.Work
	for i, q := range l.queue {
		if q.tree != l.treeAt(i) {
			r.Landed = append(r.Landed, q.work.Name)
		} else if len(q.spans) > 0 {
			r.Already = append(r.Already, q.work.Name)
		}
		if q.resolved {
			r.Resolved = append(r.Resolved, q.work.Name)
		}
		works, record.Spans, record.Sources = append(works, q.work), append(record.Spans, q.spans...), append(record.Sources, q.item.to.Commit)
	}
	top := l.treeAt(len(l.queue))
	changes, err := repo.Diff(l.base, top)
	if r.Files = git.Paths(changes); err == nil && !l.PR {
		err = worktree.CheckWay(repo, changes)
	}
	if err != nil {
		return record, err
	}
	if top != l.base {
		r.Verify = l.verifier.command
	}
	if !l.PR {
		var skipped []string
		if record.Artifacts, skipped, err = worktree.Artifacts(repo, works); err != nil {
			return record, err
		}
		copied, _ := repo.Diff("", record.Artifacts) // it has just been written
		r.Artifacts, r.Skipped = git.Paths(copied), append(r.Skipped, skipped...)
	}

	switch r.VerifyRuns = l.verifier.runs; {
	case l.DryRun:
	case l.Apply:
		r.Before, r.After = l.base, top
	case top == l.base:
		r.Before, r.After, r.Already, r.Landed = l.checkout.Head, l.checkout.Head, append(r.Already, r.Landed...), []string{}
	default:
		r.Before = l.checkout.Head
		if r.After, err = l.commit(); err == nil {
			err = l.checkKeys(r.After)
		}
	}
	record.Before, record.After, record.Names, record.Verified = r.Before, r.After, r.Landed, r.Verify
	return record, err
}

// checkKeys keeps a provider key that an agent wrote down out of the user's history.
func (l *landing) checkKeys(head git.ID) error {
	keys := l.verifier.inFiles()
	if len(keys) == 0 {
		return nil
	}
	place, err := l.ws.Repo.FindAdded(l.checkout.Head, head, keys.foundIn)
	if place != "" {
		return fmt.Errorf("nothing landed, because the work writes one of your provider keys into %s\n"+
			"Merge it into your working tree without a commit, and take the key out there: wf merge %s --apply", place, l.arguments())
	}
	return err
}

// commit replays the queue on HEAD as commits of the user's, and moves no branch.
func (l *landing) commit() (head git.ID, err error) {
	repo := l.ws.Repo
	user, err := repo.User()
	if err != nil {
		user = git.OwnSignature(time.Now().Unix())
		l.result.Notes = append(l.result.Notes, "git does not know who you are, so the commits are wf's. Set user.name and user.email to make them yours.")
	}
	replayer, err := worktree.NewReplayer(repo, worktree.Tip(l.State.Base), user)
	if err != nil {
		return "", err
	}
	works, err := l.commitWorks()
	if err != nil {
		return "", err
	}
	err = repo.Publish([]git.ID{l.checkout.Head}, func() ([]git.RefUpdate, error) {
		head = l.checkout.Head
		for _, work := range works {
			if head, err = replayer.Replay(head, work); err != nil {
				return nil, err
			}
		}
		return []git.RefUpdate{{Ref: worktree.Store{Run: l.State.Run}.HiddenRefs() + "landings/" + string(head), New: head}}, nil
	})
	return head, err
}

// commitWorks gives the work to make commits of: each branch's, or with Squash one for all.
func (l *landing) commitWorks() ([]worktree.Work, error) {
	var works []worktree.Work
	for i, q := range l.queue {
		if q.resolved {
			works = append(works, *q.resolution)
		} else if q.tree != l.treeAt(i) {
			works = append(works, q.work)
		}
	}
	if !l.Squash {
		return works, nil
	}
	squashed := worktree.Work{From: worktree.Tip{Files: l.base}, To: worktree.Tip{Files: l.treeAt(len(l.queue))}, Message: l.Message}
	messages, err := l.messages(works)
	switch {
	case l.Message != "":
	case len(messages) == 1:
		squashed.Message = messages[0]
	default:
		squashed.Message = l.runMessage(bullets(messages) + "\n")
	}
	return []worktree.Work{squashed}, err
}

// messages gives the commit messages of the calls behind the works.
func (l *landing) messages(works []worktree.Work) ([]string, error) {
	var messages []string
	for _, work := range works {
		if work.Empty() {
			continue
		}
		more, err := l.messages(work.Steps)
		if err == nil && len(more) == 0 {
			more = make([]string, 1)
			more[0], err = work.Describe(l.ws.Repo)
		}
		if err != nil {
			return nil, err
		}
		messages = append(messages, more...)
	}
	return messages, nil
}

// bullets lists the subjects of commit messages.
func bullets(messages []string) string {
	var b strings.Builder
	for _, message := range messages {
		fmt.Fprintf(&b, "- %s\n", subject(message))
	}
	return b.String()
}

func subject(message string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return oneLine(first)
}
