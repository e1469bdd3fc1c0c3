//! The page and the tables that a run leaves.

use haloflux_core::Result;
use haloflux_core::grid::Axis;
use haloflux_input::phrases::{short, shorts};
use haloflux_io::Page;
use haloflux_io::picture::{
    CAN_DRAW, Curve, Figure, Panel, Quantity, Scale, Slice, Stroke, length_unit,
};

use super::Rock;
use super::fields::{DIAMETER, VELOCITY};
use super::results::MILLIDARCY;
use super::tasks::Kind;
use crate::pores::radius_of;
use crate::sample::{Sample, in_words};

/// In the order in which [`Rock::report`] gives them.
pub(super) fn files(sample: &Sample) -> Vec<&'static str> {
    let mut names = vec!["report.html", "pore_sizes.csv"];
    names.extend(sample.has_subvolumes.then_some("subvolumes.csv"));
    names.extend(
        sample.capillarity.iter().flat_map(|_| ["drainage.csv", "relative_permeability.csv"]),
    );
    names
}

fn csv<const N: usize>(heading: &str, rows: &[[f64; N]]) -> Vec<u8> {
    let lines = rows.iter().map(|row| row.map(|own| format!("{own:?}")).join(",") + "\n");
    (format!("{heading}\n") + &String::from_iter(lines)).into_bytes()
}

fn plot(page: &mut Page, title: &str, panels: Vec<Panel>) -> Result<()> {
    if CAN_DRAW {
        page.picture(&Figure::new(title, panels).to_png()?, title);
    }
    Ok(())
}

/// How a result is written.
type Words<'w> = &'w dyn Fn(f64) -> String;

impl Rock<'_> {
    /// Collective. The contents of its [`files`], on rank 0.
    pub(super) fn report(&self) -> Result<Vec<Vec<u8>>> {
        let (comm, domain) = (self.context.comm, self.sample.domain);
        let axis = self.tasks.first().map_or(0, |task| task.axis);
        let normal = if axis == 2 { Axis::Y } else { Axis::Z };
        let draw = |field: usize, title: &str| {
            let layer = domain.shape()[normal.index()] / 2;
            let slice = Slice {
                quantity: Quantity::of_field(field),
                normal,
                layer,
                window: domain.region(),
                range: None,
            };
            if CAN_DRAW { slice.to_png(comm, &self.fields, title) } else { Ok(None) }
        };
        let slices = [
            draw(VELOCITY, &format!("Water along {} under 1 Pa/m", Axis::ALL[axis]))?,
            draw(DIAMETER, "Pore sizes")?,
        ];
        if comm.rank() > 0 {
            return Ok(Vec::new());
        }
        let mut page = Page::new(&self.sample.name);
        if self.done < self.tasks.len() {
            page.warning(&format!(
                "the run has made only {} of its {} solves.",
                self.done,
                self.tasks.len()
            ));
        }
        self.description
            .warnings
            .iter()
            .chain(&self.doubts())
            .for_each(|warning| page.warning(warning));
        page.table(&Vec::from_iter(
            self.description
                .facts
                .iter()
                .map(|(label, fact)| vec![label.to_string(), fact.clone()]),
        ));
        self.add_permeability(&mut page);
        slices[0]
            .iter()
            .for_each(|png| page.picture(png, "The speed of the flow on the middle slice"));
        let mut tables = vec![self.add_pores(&mut page)?];
        slices[1]
            .iter()
            .for_each(|png| page.picture(png, "The diameter of the pores on the middle slice"));
        tables.extend(self.add_trust(&mut page)?);
        tables.extend(self.add_drainage(&mut page)?);
        tables.insert(0, page.into_bytes());
        Ok(tables)
    }

    /// A row for each of some results that any axis has, with a column for each axis.
    fn by_axis(&self, rows: &[(&str, &str, Words)]) -> Vec<Vec<String>> {
        let (results, axes) =
            (self.results(), Vec::from_iter(self.sample.axes.iter().map(|&axis| Axis::ALL[axis])));
        let suffix = |axis: &Axis| {
            if self.sample.has_all_axes { format!("_{axis}{axis}") } else { String::new() }
        };
        let mut table = vec![Vec::from_iter(
            ["Along".into()].into_iter().chain(axes.iter().map(Axis::to_string)),
        )];
        for (label, name, words) in rows {
            let values = Vec::from_iter(
                axes.iter().map(|axis| results.get(&name.replace('*', &suffix(axis)))),
            );
            let cells = values.iter().map(|own| own.map_or("none".into(), words));
            table.extend(
                values
                    .iter()
                    .any(Option::is_some)
                    .then(|| [label.to_string()].into_iter().chain(cells).collect()),
            );
        }
        table
    }

    fn add_permeability(&self, page: &mut Page) {
        page.heading("Flow and conduction");
        page.table(&self.by_axis(&[
            ("Permeability", "permeability*_md", &|own| format!("{} mD", short(own))),
            ("", "permeability*_m2", &|own| format!("{} m²", short(own))),
            (
                "Mean length of the streamlines, over that of the sample",
                "hydraulic_tortuosity*",
                &short,
            ),
            ("Formation factor", "formation_factor*", &short),
            ("Tortuosity factor, which is that times the porosity", "tortuosity*", &short),
        ]));
        let (Some(tensor), dimensions) = (self.tensor(), self.sample.domain.dimensions()) else {
            return;
        };
        let in_millidarcy =
            |own: f64| short(own * self.sample.voxel * self.sample.voxel / MILLIDARCY);
        let row = |label: String, cells: &mut dyn Iterator<Item = String>| {
            Vec::from_iter([label].into_iter().chain(cells.take(dimensions)))
        };
        let mut rows = vec![row("Tensor in mD".into(), &mut Axis::ALL.iter().map(Axis::to_string))];
        rows.extend((0..dimensions).map(|axis| {
            row(Axis::ALL[axis].to_string(), &mut tensor[axis].into_iter().map(in_millidarcy))
        }));
        page.table(&rows);
        let axes = (1..).zip(self.principal_axes()).map(|(nth, (value, vector))| {
            let vector = vector.map(|own| (1e3 * own).round() / 1e3 + 0.0);
            vec![
                format!("Principal axis {nth}"),
                format!("{} mD", in_millidarcy(value)),
                format!("along ({})", shorts(&vector[..dimensions], ", ")),
            ]
        });
        page.table(&Vec::from_iter(axes));
    }

    fn add_pores(&self, page: &mut Page) -> Result<Vec<u8>> {
        let (sizes, constant) =
            (&self.fields.sizes, |name: &str| self.description.constants.get(name).unwrap_or(0.0));
        page.heading("Pores");
        let rows = [
            ("Porosity", format!("{:.2}%", 100.0 * constant("porosity"))),
            ("Connected porosity", format!("{:.2}%", 100.0 * constant("connected_porosity"))),
            (
                "Surface for each volume of sample",
                format!("{} m²/m³", short(constant("specific_surface_per_m"))),
            ),
            ("Median diameter", in_words(constant("median_pore_diameter_m"))),
        ];
        page.table(&rows.map(|(label, words)| vec![label.into(), words]));
        page.paragraph(
            "The diameter at a voxel is that of the largest ball in the pores that covers it.",
        );
        let share = |voxels: u64| voxels as f64 / sizes.at_least(1) as f64;
        let row = |class: u8| {
            [
                2.0 * radius_of(class) * self.sample.voxel,
                share(sizes.counts[usize::from(class)]),
                share(sizes.at_least(class)),
            ]
        };
        let rows = Vec::from_iter((1..=sizes.last_class()).map(row));
        let (factor, unit) = length_unit(rows[rows.len() / 2][0], "m");
        // The first classes are too narrow for a smooth density.
        let bins = Vec::from_iter(
            (1..=sizes.last_class() + 1)
                .filter(|&class| radius_of(class).fract() == 0.0 || class > sizes.last_class()),
        );
        let density = bins.windows(2).map(|pair| {
            let [low, high] =
                [pair[0], pair[1]].map(|class| 2.0 * factor * self.sample.voxel * radius_of(class));
            [
                0.5 * (low + high),
                share(sizes.at_least(pair[0]) - sizes.at_least(pair[1])) / (high - low),
            ]
        });
        let panel = |label: &str, points: Vec<[f64; 2]>| {
            Panel::scaled(
                (format!("diameter ({unit})"), Scale::FromZero),
                (label, Scale::FromZero),
                vec![Curve::new("", Stroke::MarkedLine, points)],
            )
        };
        let panels = vec![
            panel(&format!("share of the pore volume per {unit}"), density.collect()),
            panel(
                "share in pores at least so wide",
                rows.iter().map(|row| [factor * row[0], row[2]]).collect(),
            ),
        ];
        plot(page, "Pore sizes", panels)?;
        Ok(csv("diameter_m,share,share_at_least", &rows))
    }

    fn add_trust(&self, page: &mut Page) -> Result<Option<Vec<u8>>> {
        let (sample, percent) = (&self.sample, |own: f64| format!("{:.0}%", 100.0 * own));
        page.heading("How far to trust it");
        page.table(&self.by_axis(&[
            ("Voxels across the throats that carry the flow", "throat_voxels*", &|own| {
                format!("{own:.1}")
            }),
            (
                "Standard deviation of the permeability over sub-volumes",
                "permeability_spread*",
                &percent,
            ),
        ]));
        let flows =
            self.tasks.iter().filter(|task| matches!(task.kind, Kind::Flow | Kind::Conduction));
        let error = flows.map(|task| task.outcome.error).fold(0.0, f64::max);
        page.paragraph(&format!("The solver has left a relative error of about {error:.0e}. Half of the flow's work is lost in pores that are no wider than the throats."));
        if !sample.has_subvolumes {
            return Ok(None);
        }
        page.paragraph("The sub-volumes are the halves of the sample along each axis. A wide spread means that it is too small to stand for the rock. Their walls make them a little tighter than the whole.");
        let (area, mut text, mut curves) = (
            sample.voxel * sample.voxel,
            "axis,x,y,z,porosity,permeability_m2\n".to_owned(),
            Vec::new(),
        );
        for &axis in &sample.axes {
            let mut points = Vec::new();
            for task in self.subvolumes(axis) {
                let (Kind::Subvolume(window), Some(own)) = (task.kind, task.value()) else {
                    continue;
                };
                let [x, y, z] = window.shift(sample.crop.lo).lo;
                text += &format!(
                    "{},{x},{y},{z},{:?},{:?}\n",
                    Axis::ALL[axis],
                    task.outcome.porosity,
                    own * area
                );
                points.push([task.outcome.porosity, own * area / MILLIDARCY]);
            }
            curves.extend(
                (!points.is_empty()).then(|| {
                    Curve::new(format!("along {}", Axis::ALL[axis]), Stroke::Marks, points)
                }),
            );
        }
        if let (Some(whole), Some(porosity), false) = (
            self.results().get("permeability_md"),
            self.description.constants.get("porosity"),
            curves.is_empty(),
        ) {
            curves.push(Curve::new("the whole sample", Stroke::Marks, [[porosity, whole]]));
            plot(
                page,
                "Sub-volumes",
                vec![Panel::scaled(
                    ("porosity", Scale::Linear),
                    ("permeability (mD)", Scale::FromZero),
                    curves,
                )],
            )?;
        }
        Ok(Some(text.into_bytes()))
    }

    fn add_drainage(&self, page: &mut Page) -> Result<Vec<Vec<u8>>> {
        if self.sample.capillarity.is_none() {
            return Ok(Vec::new());
        }
        let row = |class: u8| {
            self.drained(class).map(|[saturation, pressure]| {
                [radius_of(class) * self.sample.voxel, pressure, saturation]
            })
        };
        let (curve, phases) = (
            Vec::from_iter((1..=self.fields.sizes.last_class()).rev().filter_map(row)),
            self.relative_permeabilities(),
        );
        if let Some([saturation, pressure]) =
            self.drainage.as_ref().and_then(|own| self.drained(own.breakthrough))
        {
            page.heading("Drainage");
            page.paragraph(&format!(
                "A phase that does not wet the rock enters by the low end of {}. It reaches the other end at {} Pa, when the saturation of the wetting phase is {saturation:.2}.",
                Axis::ALL[self.drainage.as_ref().map_or(0, |own| own.axis)], short(pressure)
            ));
            let across = || ("saturation of the wetting phase", Scale::FromZero);
            let pressures =
                Curve::new("", Stroke::MarkedLine, curve.iter().map(|row| [row[2], 1e-3 * row[1]]));
            let phase = |name: &str, nth: usize| {
                Curve::new(name, Stroke::MarkedLine, phases.iter().map(|row| [row[0], row[nth]]))
            };
            plot(
                page,
                "Drainage",
                vec![
                    Panel::scaled(
                        across(),
                        ("capillary pressure (kPa)", Scale::FromZero),
                        vec![pressures],
                    ),
                    Panel::scaled(
                        across(),
                        ("relative permeability", Scale::FromZero),
                        vec![phase("wetting", 1), phase("non-wetting", 2)],
                    ),
                ],
            )?;
        }
        Ok(vec![
            csv("radius_m,capillary_pressure_pa,saturation", &curve),
            csv("saturation,wetting,non_wetting", &phases),
        ])
    }
}
