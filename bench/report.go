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

func (r results) printPeers(out io.Writer, comparisons []comparison) {
	fmt.Fprintln(out, "| ours | against | archive | ours, s | theirs, s | times as fast | target | our peak, MiB |\n| --- | --- | --- | --: | --: | --: | --: | --: |")
	for _, c := range comparisons {
		for i, archive := range c.archives {
			ours, other := r.seconds(trial{c.ours, archive}), r.seconds(trial{c.other, archive})
			verdict := ""
			if other/ours < c.targets[i] {
				verdict = ", missed"
			}
			fmt.Fprintf(out, "| %s | %s | %s | %.2f | %.2f | %#.3g | %g%s | %.0f |\n",
				c.ours.name, c.other.name, archive, ours, other, other/ours, c.targets[i], verdict, r.mebibytes(trial{c.ours, archive}))
		}
	}
}

func (r results) printVariants(out io.Writer, comparisons []comparison) {
	fmt.Fprintln(out, "\n| case | archive | s | times as long as the plain case | peak, MiB |\n| --- | --- | --: | --: | --: |")
	for _, c := range comparisons {
		for _, archive := range c.archives {
			t := trial{c.ours, archive}
			fmt.Fprintf(out, "| %s | %s | %.2f | %.1f | %.0f |\n", t.name, archive, r.seconds(t), r.seconds(t)/r.seconds(trial{c.other, archive}), r.mebibytes(t))
		}
	}
}

// draw charts the time that each program takes for oltp.
func (r results) draw(path string, comparisons []comparison) error {
	var commands []command
	for _, c := range comparisons {
		for _, shown := range []command{c.ours, c.other} {
			if !strings.HasPrefix(c.other.name, "`dump`") && !slices.Contains(commands, shown) {
				commands = append(commands, shown)
			}
		}
	}
	slices.Reverse(commands)
	chart := plot.New()
	chart.X.Label.Text = "seconds for oltp; shorter is better"
	var names []string
	var values plotter.XYLabels
	for row, c := range commands {
		seconds, name := r.seconds(trial{c, "oltp"}), strings.ReplaceAll(c.name, "`", "")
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
