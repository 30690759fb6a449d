package sites

import "github.com/clustermeter/clustermeter/why"

// Details returns what the question of an id asks of one node, and the nodes that its
// selectors match. It takes time for each of those nodes.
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
