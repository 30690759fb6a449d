package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
)

// This file lets the command be called as kubectl is.

// shortForms holds the flags that also have a one-letter name.
var shortForms = map[string]string{clientcmd.FlagNamespace: "n", clientcmd.FlagAPIServer: "s", "selector": "l"}

// addKubectlFlags adds kubectl's connection flags and short forms. They have no usage, so the help does not
// list them.
func (f *flags) addKubectlFlags(set *flag.FlagSet) {
	connection := pflag.NewFlagSet(name, pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&f.overrides, connection, clientcmd.RecommendedConfigOverrideFlags(""))
	connection.VisitAll(func(each *pflag.Flag) {
		if set.Lookup(each.Name) == nil {
			set.Var(each.Value, each.Name, "")
		}
	})
	for long, short := range shortForms {
		set.Var(set.Lookup(long).Value, short, "")
	}
	set.Bool("A", false, "")
	set.Bool("all-namespaces", false, "")
}

// removedFlags get an error of their own. Respell would otherwise read them as -l with a selector that no pod
// matches.
var removedFlags = []string{"leader-elect", "lease"}

// Respell turns an argument such as -nml into -n=ml, unless it is a flag's name. It leaves -s alone, so that a
// misspelt -series-limit is not taken for a server's address.
func (*flags) Respell(set *flag.FlagSet, args []string) ([]string, error) {
	args = slices.Clone(args)
	for i := 0; i < len(args) && strings.HasPrefix(args[i], "-"); i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		switch known := set.Lookup(name); {
		case slices.Contains(removedFlags, name):
			return nil, fmt.Errorf("there is no -%s; run one replica without it", name)
		case takesValue(known) && !hasValue:
			i++ // past its value
		case known == nil && len(args[i]) > 2 && strings.ContainsAny(args[i][1:2], "nlo"):
			args[i] = args[i][:2] + "=" + args[i][2:]
		}
	}
	return args, nil
}

// takesValue is false for a nil flag.
func takesValue(f *flag.Flag) bool {
	if f == nil {
		return false
	}
	value, ok := f.Value.(interface{ IsBoolFlag() bool })
	return !ok || !value.IsBoolFlag()
}
