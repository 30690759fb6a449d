package events

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/clustermeter/clustermeter/dispatcher"
	"github.com/clustermeter/clustermeter/instrument"
)

// Dispatchers holds a NodeManager's two dispatchers and their families. More
// can be added to either with [dispatcher.NewFamily].
type Dispatchers struct {
	// NodeDispatcher is named "node-manager", and has this family.
	NodeDispatcher   *dispatcher.Dispatcher
	ContainerManager *dispatcher.Family[ContainerManager]

	// ContainerDispatcher is named "container-manager", and has the rest.
	ContainerDispatcher *dispatcher.Dispatcher
	Container           *dispatcher.Family[Container]
	Localization        *dispatcher.Family[Localization]
	Application         *dispatcher.Family[Application]
	Launcher            *dispatcher.Family[Launcher]
	Scheduler           *dispatcher.Family[Scheduler]
	Monitor             *dispatcher.Family[Monitor]
	AuxServices         *dispatcher.Family[AuxServices]
	Localizer           *dispatcher.Family[Localizer]
}

// An Option configures [Dispatchers].
type Option func(*config)

type config struct{ node, container []dispatcher.Option }

// WithNodeDispatcher passes options to the dispatcher "node-manager".
func WithNodeDispatcher(options ...dispatcher.Option) Option {
	return func(c *config) { c.node = append(c.node, options...) }
}

// WithContainerDispatcher passes options to the dispatcher "container-manager".
func WithContainerDispatcher(options ...dispatcher.Option) Option {
	return func(c *config) { c.container = append(c.container, options...) }
}

// New opens both dispatchers on reg, for the node of that name, which their
// series carry in the attribute node. All 63 types start at 0.
func New(reg *instrument.Registry, node string, options ...Option) (*Dispatchers, error) {
	var c config
	for _, option := range options {
		option(&c)
	}
	reg = reg.With(attribute.String("node", node))

	var d Dispatchers
	var err error
	d.NodeDispatcher, err = dispatcher.New(reg, "node-manager", c.node...)
	if err == nil {
		d.ContainerDispatcher, err = dispatcher.New(reg, "container-manager", c.container...)
	}
	d.ContainerManager = family(&err, d.NodeDispatcher, "container_manager", containerManagerTypes)
	d.Container = family(&err, d.ContainerDispatcher, "container", containerTypes)
	d.Localization = family(&err, d.ContainerDispatcher, "localization", localizationTypes)
	d.Application = family(&err, d.ContainerDispatcher, "application", applicationTypes)
	d.Launcher = family(&err, d.ContainerDispatcher, "launcher", launcherTypes)
	d.Scheduler = family(&err, d.ContainerDispatcher, "scheduler", schedulerTypes)
	d.Monitor = family(&err, d.ContainerDispatcher, "monitor", monitorTypes)
	d.AuxServices = family(&err, d.ContainerDispatcher, "aux_services", auxServicesTypes)
	d.Localizer = family(&err, d.ContainerDispatcher, "localizer", localizerTypes)
	if err != nil {
		d.Close()
		return nil, err
	}
	return &d, nil
}

// Close ends both dispatchers.
func (d *Dispatchers) Close() {
	if d != nil {
		d.NodeDispatcher.Close()
		d.ContainerDispatcher.Close()
	}
}

// family adds a family, unless an earlier step has failed.
func family[T ~string](err *error, d *dispatcher.Dispatcher, name string, types []T) (f *dispatcher.Family[T]) {
	if *err == nil {
		f, *err = dispatcher.NewFamily(d, name, types)
	}
	return f
}
