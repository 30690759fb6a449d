package legacy

import (
	"maps"
	"slices"

	"github.com/clustermeter/clustermeter/dispatcher"
)

// DispatcherBeans returns a NodeManager's bean for each family of a dispatcher.
// A family that is named as in package events has the name of YARN's enum class;
// any other keeps its own.
func DispatcherBeans(s dispatcher.Snapshot) []Bean {
	var beans []Bean
	for _, name := range slices.Sorted(maps.Keys(s.Families)) {
		class, family := name, s.Families[name]
		if yarn, ok := enumClasses[name]; ok {
			class = "org.apache.hadoop.yarn.server.nodemanager." + yarn
		}
		beans = append(beans, Bean{"NodeManager", "GenericEventTypeMetrics for " + class, map[string]string{"Context": "yarn"}, evaluate(familyRows, &family)})
	}
	return beans
}

var enumClasses = map[string]string{
	"container_manager": "ContainerManagerEventType",
	"container":         "containermanager.container.ContainerEventType",
	"localization":      "containermanager.localizer.event.LocalizationEventType",
	"application":       "containermanager.application.ApplicationEventType",
	"launcher":          "containermanager.launcher.ContainersLauncherEventType",
	"scheduler":         "containermanager.scheduler.ContainerSchedulerEventType",
	"monitor":           "containermanager.monitor.ContainersMonitorEventType",
	"aux_services":      "containermanager.AuxServicesEventType",
	"localizer":         "containermanager.localizer.event.LocalizerEventType",
}

var familyRows = []row[dispatcher.FamilySnapshot]{
	{"<TYPE>_event_count", "cluster.dispatcher.events", "", func(f *dispatcher.FamilySnapshot, put put) {
		for name, t := range f.Types {
			put(float64(t.Count), name)
		}
	}},
	{"<TYPE>_processing_time", "cluster.dispatcher.event.duration", "The histogram's sum, in ms. YARN cuts each event to whole ms, so its fast events add nothing.",
		func(f *dispatcher.FamilySnapshot, put put) {
			for name, t := range f.Types {
				put(float64(t.Total.Milliseconds()), name)
			}
		}},
}
