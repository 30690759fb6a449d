package usage

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Query says what a [Report] covers.
type Query struct {
	From, To time.Time      // To is the first instant that is left out
	Zone     *time.Location // of the days, and of the report's times; nil for UTC
	Cluster  string         // empty for all

	// By has any of cluster, queue, project, user, priority, pool, job, outcome and day.
	By []string

	// Prices has the price of an hour by RESOURCE or POOL:RESOURCE. A pool's price wins.
	Prices map[string]float64
}

var columns = []string{"cluster", "queue", "project", "user", "priority", "pool", "job", "outcome", "day"}

// mostDays bounds a report by day.
const mostDays = 3660

// ParseQuery reads the parameters month, from, to, zone, cluster, by and price, as the
// command "usage" takes them, and ignores any other. The period is by default the month
// of now. Its errors are written for the person who gave the parameters.
func ParseQuery(values url.Values, now time.Time) (q Query, err error) {
	if q.Zone, err = time.LoadLocation(values.Get("zone")); err != nil {
		return q, fmt.Errorf("zone: %.64q is not the name of a time zone, such as Europe/Berlin or UTC", values.Get("zone"))
	}
	if err := q.parsePeriod(values.Get("month"), values.Get("from"), values.Get("to"), now.In(q.Zone)); err != nil {
		return q, err
	}
	q.Cluster = values.Get("cluster")
	for _, list := range values["by"] {
		q.By = append(q.By, strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	for _, price := range values["price"] {
		if err := q.parsePrice(price); price != "" && err != nil {
			return q, err
		}
	}
	return q, q.check()
}

func (q *Query) parsePeriod(month, from, to string, now time.Time) (err error) {
	switch {
	case month != "" && from+to != "":
		return errors.New("give a month, or from and to, but not both")
	case from == "" && to != "":
		return errors.New("to needs from")
	case from != "":
		q.From, err = parseTime("from", from, q.Zone)
		if q.To = now; err == nil && to != "" {
			q.To, err = parseTime("to", to, q.Zone)
		}
		return err
	case month != "":
		if now, err = time.Parse("2006-01", month); err != nil {
			return fmt.Errorf("month: %.64q is not a year and a month, such as 2026-12", month)
		}
	}
	q.From, q.To = midnight(now.Year(), now.Month(), 1, q.Zone), midnight(now.Year(), now.Month()+1, 1, q.Zone)
	return nil
}

// midnight returns the first instant of a day, also where the clocks skip or repeat 00:00.
func midnight(year int, month time.Month, day int, zone *time.Location) time.Time {
	t, date := time.Date(year, month, day, 0, 0, 0, 0, zone), time.Date(year, month, day, 12, 0, 0, 0, time.UTC).Day()
	if t.Day() != date {
		_, t = t.ZoneBounds()
	} else if hourBefore := t.Add(-time.Hour); hourBefore.Day() == date {
		t = hourBefore
	}
	return t
}

func parseTime(name, text string, zone *time.Location) (time.Time, error) {
	if t, err := time.Parse(time.DateOnly, text); err == nil {
		return midnight(t.Year(), t.Month(), t.Day(), zone), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s: %.64q is not a date or a time, such as 2026-12-01 or 2026-12-01T08:00:00Z", name, text)
}

func (q *Query) parsePrice(text string) error {
	of, amount, _ := strings.Cut(text, "=")
	of = strings.TrimSpace(of)
	price, err := strconv.ParseFloat(strings.TrimSpace(amount), 64)
	if _, isRepeated := q.Prices[of]; isRepeated {
		return fmt.Errorf("price: %.64q is given twice", of)
	} else if err != nil || of == "" {
		return fmt.Errorf("price: %.64q is not [POOL:]RESOURCE=AMOUNT, such as cpu=0.03 or h100:nvidia.com/gpu=2.5", text)
	}
	if q.Prices == nil {
		q.Prices = map[string]float64{}
	}
	q.Prices[of] = price
	return nil
}

func (q *Query) check() error {
	for i, column := range q.By {
		if !slices.Contains(columns, column) {
			return fmt.Errorf("by: %.64q is not one of %s", column, strings.Join(columns, ", "))
		} else if slices.Contains(q.By[:i], column) {
			return fmt.Errorf("by: %s is given twice", column)
		}
	}
	for of, price := range q.Prices {
		if price < 0 || price > 1e15 || math.IsNaN(price) {
			return fmt.Errorf("price: the price of %.64q must be from 0 to 1e15", of)
		}
	}
	switch {
	case q.From.Year() < 1970 || q.To.Year() > 9999:
		return errors.New("the period must lie in the years 1970 to 9999")
	case q.To.UnixMilli() <= q.From.UnixMilli():
		return errors.New("the period is empty: to must be after from, and is itself left out")
	case slices.Contains(q.By, "day") && q.To.Sub(q.From) > mostDays*24*time.Hour:
		return fmt.Errorf("a report by day covers %d days at most", mostDays)
	}
	return nil
}

// cuts returns the period's ends, with each midnight between them for a report by day.
func (q *Query) cuts() []int64 {
	zone := cmp.Or(q.Zone, time.UTC)
	cuts := []int64{q.From.UnixMilli()}
	for year, month, day := q.From.In(zone).Date(); slices.Contains(q.By, "day"); day++ {
		next := midnight(year, month, day+1, zone)
		if !next.Before(q.To) {
			break
		}
		cuts = append(cuts, next.UnixMilli())
	}
	return append(cuts, q.To.UnixMilli())
}
