package legacy

import (
	"maps"
	"slices"

	"github.com/clustermeter/clustermeter/service"
)

// ServiceBeans returns the bean of a service, and then one for each of its open
// components. Add the tag appId to the first if a client needs it.
func ServiceBeans(s service.Snapshot) []Bean {
	bean := func(name, kind string, f service.Figures) Bean {
		return Bean{"ServiceAppMaster", name, map[string]string{"Context": "yarn-native-service", "type": kind}, evaluate(serviceRows, &f)}
	}
	beans := []Bean{bean(s.Name, "service", s.Figures)}
	for _, name := range slices.Sorted(maps.Keys(s.Components)) {
		if c := s.Components[name]; !c.Closed {
			beans = append(beans, bean(name, "component", c.Figures))
		}
	}
	return beans
}

func component(name, series, note string, value func(*service.Figures) int64) row[service.Figures] {
	return row[service.Figures]{name, "cluster.service.container." + series, note, whole(value)}
}

var serviceRows = []row[service.Figures]{
	component("ContainersDesired", "desired", "The service's is the sum. YARN's is that of the component flexed last.",
		func(f *service.Figures) int64 { return f.Desired }),
	component("ContainersRequested", "active state=requested", "YARN's is always 0.",
		func(f *service.Figures) int64 { return f.Containers[service.StateRequested] }),
	component("ContainersRunning", "active state=started", "Add state=ready. YARN's also falls when a container fails before it starts.",
		func(f *service.Figures) int64 {
			return f.Containers[service.StateStarted] + f.Containers[service.StateReady]
		}),
	component("ContainersReady", "active state=ready", "", func(f *service.Figures) int64 { return f.Containers[service.StateReady] }),
	component("ContainersSucceeded", "ended outcome=succeeded", "", func(f *service.Figures) int64 { return f.Ended[service.OutcomeSucceeded] }),
	component("ContainersFailed", "ended outcome=failed", "Add outcome=preempted and outcome=disk_failure.", func(f *service.Figures) int64 {
		return f.Ended[service.OutcomeFailed] + f.Ended[service.OutcomePreempted] + f.Ended[service.OutcomeDiskFailure]
	}),
	component("ContainersPreempted", "ended outcome=preempted", "", func(f *service.Figures) int64 { return f.Ended[service.OutcomePreempted] }),
	component("ContainersDiskFailure", "ended outcome=disk_failure", "", func(f *service.Figures) int64 { return f.Ended[service.OutcomeDiskFailure] }),
	component("SurplusContainers", "surplus", "", func(f *service.Figures) int64 { return f.Surplus }),
}
