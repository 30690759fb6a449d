package sites

import "github.com/clustermeter/clustermeter/why"

// Details returns the requests of an id's question, the nodes that its selectors match, and its answer. Its
// cost grows with the number of those nodes.
func (x *Index) Details(id string) (_ why.Details, answer Answer) {
	q := x.asked[id]
	if q == nil {
		return why.Details{}, Answer{}
	}
	nodes := map[string]string{}
	for name, n := range referringToAny(x.nodes, q.selection.refs) {
		access := accessTo(n.traits, q.selection.tolerations)
		if matches, _ := q.selection.matcher.Match(n.traits); matches && !access.controlPlane {
			nodes[name] = [...]string{Taint: "untolerated_taint", Cordon: Cordoned}[access.obstacle]
		}
	}
	return why.Details{PerNode: q.requests, Nodes: nodes}, q.answer()
}
