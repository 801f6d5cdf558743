package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/why"
)

// Survey is all that is stuck or broken.
type Survey struct {
	// Drawing is empty if there is no cause.
	Drawing Drawing         `json:"drawing"`
	Stuck   int             `json:"stuck"`
	Broken  int             `json:"broken"`
	Causes  List[RootCause] `json:"causes"`
	// Terminating objects have no cause, and should go by themselves.
	Terminating List[Ref] `json:"terminating"`
	Notes       []string  `json:"notes"`
	NotSeen     []string  `json:"notSeen"`
}

// Reach is what follows from a root cause, and the other objects that have the same one.
type Reach struct {
	Alike  List[Ref] `json:"alike"`
	Stuck  List[Ref] `json:"stuck"`
	Broken List[Ref] `json:"broken"`
}

// Survey draws each root cause in a namespace, or for "" in the cluster, below the objects that it holds or breaks.
func (m *Moment) Survey(namespace string, unfolding Unfolding) Survey {
	survey, s := why.SurveyOf(m.Snapshot, namespace, why.Options{Flags: m.KubectlFlags}), newScene()
	drawn := Survey{Terminating: listOf(survey.Terminating, m.refOf), Notes: survey.Notes, NotSeen: survey.NotSeen}
	drawn.Stuck, drawn.Broken = survey.Count()
	number := 0
	drawn.Causes = listOf(survey.Causes, func(root *why.RootCause) RootCause {
		number++
		cause := m.rootCause(number, &root.Cause)
		cause.Reach = &Reach{listOf(root.Alike, m.refOf), listOf(root.Stuck, m.refOf), listOf(root.Broken, m.refOf)}
		m.addCause(s, causeNode(cause), slices.Concat(root.Stuck, root.Broken))
		return cause
	})
	for _, node := range s.nodes {
		if obj := m.Get(types.UID(node.ID)); obj != nil {
			for _, ref := range obj.Owners {
				if s.node(string(ref.UID)) != nil {
					s.edges = append(s.edges, waitEdge(string(ref.UID), node.ID, obj))
				}
			}
		}
	}
	drawn.Drawing = s.Draw(unfolding)
	return drawn
}

// addCause draws a cause and the objects that it affects, with an edge from each that owns none of the others.
func (m *Moment) addCause(s *Scene, cause Node, affected []why.Ref) {
	var ids []string
	owners := map[string]bool{}
	for _, ref := range affected {
		if obj := m.objectOf(ref); obj != nil {
			s.add(m.NodeOf(obj))
			ids = append(ids, string(obj.UID))
			for _, owner := range obj.Owners {
				owners[string(owner.UID)] = true
			}
		}
	}
	s.add(cause)
	if lowest := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return owners[id] }); len(lowest) > 0 {
		ids = lowest // In a cycle there is none.
	}
	for _, id := range ids {
		edge := Edge{From: id, To: cause.ID, Relation: SuffersFrom}
		if s.node(id).State == Terminating {
			edge.Relation = WaitsFor
		}
		s.edges = append(s.edges, edge)
	}
}
