package main

import (
	"fmt"
	"image/color"
	"io"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// withSpread gives the median, and the two quartiles.
func withSpread(values []float64) string {
	return fmt.Sprintf("%#.3g (%#.3g to %#.3g)", quantile(values, 0.5), quantile(values, 0.25), quantile(values, 0.75))
}

func printPeers(out io.Writer, results []result) {
	fmt.Fprintln(out, "| Command | Peer | Archive | Seconds | The peer's | Times as fast | Peak MiB |\n| --- | --- | --- | --: | --: | --: | --: |")
	for _, r := range results {
		fmt.Fprintf(out, "| %s | %s | %s | %.2f | %.2f | %s | %.0f |\n",
			r.ours.name, r.other.name, r.archive, wall.median(r.own), wall.median(r.others), withSpread(wall.ratios(r.others, r.own)), peak(r.own))
	}
}

func printVariants(out io.Writer, results []result) {
	fmt.Fprintln(out, "\n| Case | Archive | Seconds | Times as long as the plain case | Peak MiB |\n| --- | --- | --: | --: | --: |")
	for _, r := range results {
		fmt.Fprintf(out, "| %s | %s | %.2f | %s | %.0f |\n",
			r.ours.name, r.archive, wall.median(r.own), withSpread(wall.ratios(r.own, r.others)), peak(r.own))
	}
}

func printShapes(out io.Writer, results []result) {
	fmt.Fprintln(out, "\n| Shape | Seconds | Times the other's CPU | Peak MiB | The other's |\n| --- | --: | --: | --: | --: |")
	for _, r := range results {
		fmt.Fprintf(out, "| %s | %.2f | %s | %.0f | %.0f |\n",
			r.ours.name, wall.median(r.own), withSpread(cpu.ratios(r.own, r.others)), peak(r.own), peak(r.others))
	}
}

// draw charts the time that each program takes for oltp.
func draw(path string, results []result) error {
	var commands []command
	samples := map[command][]sample{}
	for _, r := range results {
		if r.archive != "oltp" || strings.HasPrefix(r.other.name, "`dump`") || strings.HasSuffix(r.ours.name, "on one core") {
			continue
		}
		for _, shown := range []command{r.ours, r.other} {
			if !slices.Contains(commands, shown) {
				commands = append(commands, shown)
			}
		}
		samples[r.ours], samples[r.other] = append(samples[r.ours], r.own...), append(samples[r.other], r.others...)
	}
	slices.Reverse(commands)
	chart := plot.New()
	chart.X.Label.Text = "seconds for oltp; shorter is better"
	var names []string
	var values plotter.XYLabels
	for row, c := range commands {
		seconds, name := wall.median(samples[c]), strings.ReplaceAll(c.name, "`", "")
		bar, err := plotter.NewBarChart(plotter.Values{seconds}, vg.Points(14))
		if err != nil {
			return err
		}
		bar.Horizontal, bar.XMin, bar.Color, bar.Width, bar.LineStyle.Width = true, float64(row), color.Gray{Y: 170}, vg.Points(14), 0
		if strings.HasPrefix(c.line, "binlog2kafka") {
			name, bar.Color = "binlog2kafka "+name, color.RGBA{R: 20, G: 110, B: 200, A: 255}
		}
		chart.Add(bar)
		names = append(names, name)
		values.XYs, values.Labels = append(values.XYs, plotter.XY{X: seconds, Y: float64(row)}), append(values.Labels, fmt.Sprintf("%.1f", seconds))
	}
	labels, err := plotter.NewLabels(values)
	if err != nil {
		return err
	}
	labels.Offset = vg.Point{X: 4, Y: -3}
	chart.Add(labels)
	chart.NominalY(names...)
	chart.X.Max, chart.Y.Max = 1.1*chart.X.Max, chart.Y.Max+0.3 // room for the labels
	return chart.Save(vg.Points(560), vg.Points(220), path)
}
