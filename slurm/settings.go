package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"
)

// A config has the settings of slurm.conf that this package uses.
type config struct {
	cluster                       string
	hasAccounting, enforcesLimits bool
	tracked                       []string // the TRES that jobs show
	private                       []string // the kinds of PrivateData, unless this process runs as root or as the SlurmUser
}

func (c *config) tracks(resource string) bool {
	return slices.ContainsFunc(c.tracked, func(name string) bool { return resourceName(name) == resource })
}

// readSettings reads the lines "KEY = VALUE" of a "show config". A value is a list.
func readSettings(ctx context.Context, command string) (map[string][]string, error) {
	settings := map[string][]string{}
	return settings, run(ctx, command, func(line []byte) error {
		if key, value, isSetting := strings.Cut(string(line), " = "); isSetting && len(settings) < 1000 {
			settings[strings.TrimSpace(key)] = strings.Split(strings.TrimSpace(value), ",")
		}
		return nil
	})
}

func readConfig(ctx context.Context) (*config, error) {
	settings, err := readSettings(ctx, "scontrol --local show config")
	if err != nil {
		return nil, err
	} else if settings["ClusterName"] == nil {
		return nil, errors.New("scontrol: its configuration has no ClusterName")
	}
	return &config{
		cluster:        settings["ClusterName"][0],
		hasAccounting:  slices.Contains(settings["AccountingStorageType"], "accounting_storage/slurmdbd"),
		tracked:        settings["AccountingStorageTRES"],
		enforcesLimits: slices.Contains(settings["AccountingStorageEnforce"], "limits"),
		private:        privateData(settings),
	}, nil
}

var getuid = os.Getuid

// privateData returns the kinds of a daemon's PrivateData that this package reads.
func privateData(settings map[string][]string) []string {
	isSlurmUser := slices.ContainsFunc(settings["SlurmUser"], func(name string) bool { return strings.HasSuffix(name, fmt.Sprintf("(%d)", getuid())) })
	return slices.DeleteFunc(settings["PrivateData"], func(kind string) bool {
		return getuid() == 0 || isSlurmUser || !slices.Contains([]string{"jobs", "nodes", "partitions", "accounts", "users"}, kind)
	})
}

// limits has what slurmdbd says of a cluster.
type limits struct {
	associations []association
	qos          map[string]qosLimits

	private    []string // as config.private, but from slurmdbd.conf
	isOperator bool     // this process runs as an operator, from whom nothing is private
}

// An association is an account, or a user in an account, possibly for one partition.
type association struct {
	account, user, partition, parent string
	limit                            *tres // nil if there is no limit
}

type qosLimits struct{ total, perUser, perAccount *tres }

func readLimits(ctx context.Context, c *config) (*limits, error) {
	l := &limits{qos: map[string]qosLimits{}}
	settings, err := readSettings(ctx, "sacctmgr show config")
	if err != nil {
		return nil, err
	}
	l.private = privateData(settings)
	err = readTable(ctx, "assoc format=cluster,account,user,partition,parentname,grptres", func(f []string) {
		if strings.EqualFold(f[0], c.cluster) && (f[2] == "" || f[5] != "") {
			l.associations = append(l.associations, association{f[1], f[2], f[3], f[4], parseLimit(f[5])})
		}
	})
	if err == nil {
		err = readTable(ctx, "qos format=name,grptres,maxtrespu,maxtrespa", func(f []string) {
			l.qos[f[0]] = qosLimits{parseLimit(f[1]), parseLimit(f[2]), parseLimit(f[3])}
		})
	}
	if me, unknown := user.Current(); err == nil && unknown == nil && len(c.private)+len(l.private) > 0 {
		err = readTable(ctx, "user format=user,adminlevel", func(f []string) {
			l.isOperator = l.isOperator || strings.EqualFold(f[0], me.Username) && (f[1] == "Operator" || f[1] == "Administrator")
		})
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

func parseLimit(list string) *tres {
	if list == "" {
		return nil
	}
	return parseTRES(list)
}

// readTable gives take the fields of each row that sacctmgr shows.
func readTable(ctx context.Context, what string, take func(fields []string)) error {
	return run(ctx, "sacctmgr -n -P show "+what, func(line []byte) error {
		fields := strings.Split(string(line), "|")
		if len(fields) <= strings.Count(what, ",") {
			return unexpected(line)
		}
		take(fields)
		return nil
	})
}
