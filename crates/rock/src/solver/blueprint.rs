//! From a config to a scan that has been read and measured.

use haloflux_core::grid::{Axis, Grid, Region};
use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result, Timings};
use haloflux_input::Census;
use haloflux_io::picture::Sketch;
use haloflux_run::{Blueprint, Context, Description, Outline, RunSettings, Solver, SolverConfig};

use super::fields::{self, FIELDS, Fields, median_diameter};
use super::tasks::Task;
use super::{Rock, report};
use crate::config::RockConfig;
use crate::pores::{Mask, Sizes, percolating, surface_area};
use crate::sample::Sample;

/// The bytes that a run takes at its peak: for each voxel, and for each pore.
const BYTES: [f64; 2] = [8.0, 180.0];

impl SolverConfig for RockConfig {
    const NAME: &'static str = "rock";
}

fn describe(sample: &Sample) -> Description {
    let mut description = Description::new(RockConfig::NAME, sample.domain.region().len() as u64);
    (description.facts, description.warnings) = (sample.facts(), sample.warnings.clone());
    (description.monitor, description.tolerance_key) =
        ("estimated_error".into(), Some("rock.tolerance"));
    description.attachments = report::files(sample);
    let wanted = [
        (sample.is_periodic(), "periodic"),
        (sample.has_flow, "flow"),
        (sample.has_transport, "transport"),
        (sample.capillarity.is_some(), "drainage"),
        (sample.has_subvolumes, "subvolumes"),
    ];
    let settings = [
        ("grid", sample.domain.to_string()),
        ("axes", format!("{:?}", sample.axes)),
        ("solves", Vec::from_iter(wanted.iter().filter(|own| own.0).map(|own| own.1)).join(", ")),
        ("tolerance", format!("{:e}", sample.tolerance)),
    ];
    description.add_settings(settings.map(|(key, words)| (key.into(), words)).into());
    description
}

impl Blueprint for RockConfig {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        let sample = Sample::new(self, &context.inputs)?;
        let (porosity, voxels) = (sample.rough_porosity()?, sample.domain.region().len() as f64);
        let memory = move |grid: &Grid| {
            let ranks = grid.decomposition().chunks().count() as f64;
            Ok((BYTES[0] * grid.chunk().cells.len() as f64 + BYTES[1] * porosity * voxels / ranks)
                as u64)
        };
        let mut outline = Outline::new(
            describe(&sample),
            sample.domain,
            fields::placement(&sample),
            &FIELDS,
            memory,
        );
        outline.checkpoint_bytes = (16.0 * (1.0 + porosity) * voxels) as u64;
        outline.sketch = Some(Box::new(move || {
            let (mut sketch, middle) =
                (Sketch::of(&sample.domain, "solid", |_| 0.0), sample.domain.shape()[2] as i64 / 2);
            let slice =
                sample.domain.region().with_range(2, middle..middle + 1).shift(sample.crop.lo);
            sample.file.read_rows(slice, |row, values| {
                let row = row.shift(sample.crop.lo.map(|own| -own));
                sketch.samples(row).for_each(|cell| {
                    sketch.set(cell, f64::from(!sample.rule.is_pore(values[cell[0] as usize])))
                });
            })?;
            Ok(sketch)
        }));
        Ok(outline)
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        Ok(Box::new(Rock::new(self, context)?))
    }

    fn usual_run(&self) -> RunSettings {
        let mut settings = RunSettings::default();
        settings.check_every = 1;
        settings
    }
}

/// Collective. Each rank reads its own part.
fn read(context: &Context, sample: &Sample) -> Result<(Mask, Census)> {
    let (grid, corner, mut census) =
        (context.grid(sample.domain)?, sample.crop.lo, Census::default());
    let pores = Mask::new(context.comm, &grid, |marks| {
        let mark = |row: Region, values: &[f32]| {
            census.mark(&sample.rule, values, marks.row_mut(0, row.shift(corner.map(|own| -own))))
        };
        let own = grid.chunk().cells;
        if own.is_empty() { Ok(()) } else { sample.file.read_rows(own.shift(corner), mark) }
    })?;
    let census = census.total(context.comm)?;
    census.require_pores(&sample.rule, &sample.name)?;
    if sample.is_periodic() && census.pores == census.voxels {
        return Err(Error::setting(
            "pore",
            "every voxel is a pore, so nothing holds back the flow through a periodic sample",
        ));
    }
    Ok((pores, census))
}

/// Collective. The words by which a checkpoint knows the pores.
fn fingerprint(context: &Context, pores: &Mask) -> Result<String> {
    let (grid, mut hash) = (pores.grid(), StateHash::default());
    for row in grid.chunk().cells.rows() {
        (grid.domain().id(row.lo)..)
            .zip(pores.row(row))
            .filter(|own| *own.1 == 1)
            .for_each(|(id, _)| hash.add_bits(id, 1));
    }
    Ok(hash.global(context.comm)?.to_string())
}

impl<'a> Rock<'a> {
    /// Collective. Reads the scan and measures its pores. Fails if nothing can flow along the one axis that is asked for.
    pub fn new(config: &RockConfig, context: &Context<'a>) -> Result<Self> {
        let (comm, sample) =
            (context.comm, context.comm.agree(Sample::new(config, &context.inputs))?);
        let ((pores, census), whole) = (read(context, &sample)?, sample.domain.region());
        let (mut description, share) =
            (describe(&sample), |voxels: u64| voxels as f64 / census.voxels as f64);
        let (porosity, mut axes, mut connected) = (share(census.pores), Vec::new(), Vec::new());
        for &axis in &sample.axes {
            let (own, name) = (
                share(percolating(comm, &pores, whole, &[axis])?.count(comm, whole)?),
                Axis::ALL[axis],
            );
            let fact = format!(
                "the sample does not percolate along {name}: no path through the faces of its pores joins the two ends"
            );
            if own == 0.0 && !sample.has_all_axes {
                let labels = census.words(&sample.rule);
                return Err(Error::setting(
                    "axis",
                    format!("{fact}. Its porosity is {porosity:.4}, and its labels are {labels}"),
                ));
            }
            description
                .warnings
                .extend((own == 0.0).then(|| format!("{fact}, so that permeability is 0")));
            axes.extend((own > 0.0).then_some(axis));
            connected.push((format!("connected_porosity_{name}"), own));
        }
        match sample.has_all_axes {
            true => connected.insert(
                0,
                (
                    String::new(),
                    share(percolating(comm, &pores, whole, &sample.axes)?.count(comm, whole)?),
                ),
            ),
            false => connected.truncate(1),
        }
        connected[0].0 = "connected_porosity".into();
        let (sizes, drainage) =
            Sizes::of(context, &pores, sample.capillarity.and(axes.first().copied()))?;
        let surface = surface_area(comm, &pores)? / census.voxels as f64 / sample.voxel;
        let median = median_diameter(&Vec::from_iter(sizes.counts.iter().map(|&own| own as f64)))
            * sample.voxel;
        description.constants.extend([("voxel_size_m", sample.voxel), ("porosity", porosity)]);
        description.constants.extend(connected);
        description
            .constants
            .extend([("specific_surface_per_m", surface), ("median_pore_diameter_m", median)]);
        description.facts.insert(1, ("labels", census.words(&sample.rule)));
        description
            .warnings
            .extend(census.doubt(&sample.rule).map(|doubt| format!("{} {doubt}", sample.name)));
        description.warnings.extend((!sample.rule.is_given && (0.5..1.0).contains(&porosity)).then(|| format!(
            "the label 0 was taken for pore, and fills {:.0}% of the sample, which is much for a rock: if another label is the pore, name it with `--pore`, or with `pore` in a case", 100.0 * porosity
        )));
        description.add_settings(vec![("pores".into(), fingerprint(context, &pores)?)]);
        description.updates_per_step = census.pores;
        Ok(Self {
            tasks: Task::all(&sample, &axes, drainage.as_ref().map(|own| (own, census.pores))),
            fields: Fields::new(&sample, pores, sizes),
            context: context.clone(),
            done: 0,
            solve: None,
            earlier: Vec::new(),
            timings: Timings::default(),
            sample,
            description,
            drainage,
        })
    }
}
