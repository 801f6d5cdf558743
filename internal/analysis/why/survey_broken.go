package why

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/usage"
	"kinship.dev/kinship/internal/kube/jobs"
)

// symptoms has, for each problem that a missing object can cause, the ways in which that object is used.
var symptoms = map[Code][]usage.Way{
	ContainerConfig: {usage.Reads, usage.Mounts},
	NotStarted:      {usage.Mounts, usage.Credentials},
	ImagePull:       {usage.PullsWith},
	ClaimMissing:    {usage.Mounts},
	CreateRefused:   {usage.RunsAs, usage.PodClass},
	ClaimUnbound:    {usage.VolumeClass},
}

// ailment is a problem that examining an object has found, in that object or in another.
type ailment struct {
	Problem
	found *inquiry
}

// findBroken files the problems of the live objects. An owner that only reports the trouble of something that it controls
// is listed under that trouble.
func (s *surveyor) findBroken(objects []*snapshot.Object) {
	var causes, echoes []ailment
	for _, obj := range objects {
		if obj.Terminating || obj.Is(snapshot.Event) || s.isSpent(obj) {
			continue
		}
		q := s.about(obj)
		// What is collected along with its owner is in the effect of the owner's advice.
		if s.isGarbage(obj) && !slices.ContainsFunc(s.snap.Owners(obj), func(o snapshot.Owner) bool { return o.Verdict == snapshot.Found }) {
			q.examineOwners(obj)
		}
		q.examineLive(obj)
		s.gatherGaps(q)
		for _, problem := range q.answer.Problems {
			switch code := problem.Code; {
			case code == Paused, code == UpdateHeld, code == SchedulingGated: // Someone means these.
			case (code == NotStarted || code == NotReady) && !s.longAgo(obj.Created):
			case obj.Kind != "Pod" && (code == DeadlineExceeded || code == NotReady || code == Failed):
				echoes = append(echoes, ailment{problem, q})
			default:
				causes = append(causes, ailment{problem, q})
			}
		}
	}
	explained := map[*snapshot.Object]bool{}
	for _, a := range causes {
		root := s.fileProblem(a)
		for _, obj := range s.controllersOf(a.found.target) {
			root.add(&root.Broken, refTo(obj))
			explained[obj] = explained[obj] || a.Code != WillBeCollected
		}
	}
	for _, a := range echoes {
		if !explained[a.found.target] {
			root := s.file(rootKey{a.Code, a.Object}, a.cause(), a.found)
			root.add(&root.Broken, a.Ref)
		}
	}
}

func (a ailment) cause() Cause {
	return Cause{Code: a.Code, Ref: a.Ref, Reason: a.Reason, Evidence: a.Evidence, Advice: a.Advice}
}

// fileProblem groups a problem by the missing or stuck object behind it, or else by the shared object or the workload that has it.
func (s *surveyor) fileProblem(a ailment) *RootCause {
	subject := a.found.target
	if a.Object != subject.String() {
		subject = s.snap.Get(a.UID)
	}
	if subject == nil {
		return s.file(rootKey{a.Code, a.Object}, a.cause(), a.found)
	}
	for _, use := range s.uses.Declared(subject) {
		missing := use.Used
		if claim := s.uses.Find(missing); a.Code == ClaimTerminating && claim != nil && claim.Kind == "PersistentVolumeClaim" {
			if holder := s.holders[claim]; holder != nil {
				return holder
			}
		}
		if !use.Needs() || !slices.Contains(symptoms[a.Code], use.Way) || use.IsAmbient() ||
			s.uses.Find(missing) != nil || !s.snap.Sees(missing.Kind, missing.Namespace) {
			continue
		}
		ref := Ref{Object: missing.String()}
		if kind := s.snap.Kind(missing.Kind); kind != nil {
			ref.APIVersion = kind.APIVersion()
		}
		return s.file(rootKey{Missing, ref.Object}, Cause{
			Code: Missing, Ref: ref, Reason: "does not exist",
			Evidence: append([]string{name(subject) + " " + use.Phrase() + ", and " + a.Reason}, a.Evidence...),
			Advice:   []Step{{Text: "Create it, or correct the name in what uses it."}},
		}, a.found)
	}
	about := a.Object
	if subject.Kind == "Pod" {
		chain := s.controllersOf(subject)
		about = chain[len(chain)-1].String()
		if a.Code == Failed && subject.Controller() == nil { // These pile up, and say little each.
			about = subject.Namespace
		}
	}
	return s.file(rootKey{a.Code, about}, a.cause(), a.found)
}

// controllersOf returns an object and the live controllers above it in its namespace, the nearest first.
func (f *facts) controllersOf(obj *snapshot.Object) []*snapshot.Object {
	const levels = 5 // This also ends a cycle.
	chain := []*snapshot.Object{obj}
	for ref := obj.Controller(); ref != nil && len(chain) < levels; ref = obj.Controller() {
		if obj = f.snap.Get(ref.UID); obj == nil || obj.Terminating || obj.Namespace != chain[0].Namespace {
			break
		}
		chain = append(chain, obj)
	}
	return chain
}

// isSpent reports whether an object is a Pod of a Job that has succeeded. Such a Pod may have failed, but that is past.
func (s *surveyor) isSpent(obj *snapshot.Object) bool {
	ref := obj.Controller()
	if ref == nil || ref.Kind != "Job" || obj.Kind != "Pod" {
		return false
	}
	spent, known := s.succeeded[ref.UID]
	if !known {
		job, ok := snapshot.As[*batchv1.Job](s.snap.Get(ref.UID))
		spent = ok && jobs.Ending(job) != nil && jobs.Ending(job).Type != batchv1.JobFailed
		s.succeeded[ref.UID] = spent
	}
	return spent
}
