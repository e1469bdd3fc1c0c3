//! The `permeability` command: a case, put together from flags.

use std::path::PathBuf;

use clap::Args;
use haloflux_command::console;
use haloflux_command::simulate::Job;
use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::Axis;
use haloflux_core::{Error, Result};
use haloflux_input::{Labels, Length};
use haloflux_rock::{Crop, RockConfig, checked_voxel_size};
use haloflux_run::{Case, Override, SolverConfig, Summary, take_state};
use toml::{Table, Value, toml};

#[derive(Args)]
pub struct Sample {
    /// A scan: TIFF, PNG, NumPy, MetaImage, NRRD, raw or text, plain or compressed, or a folder of slices
    file: PathBuf,
    /// Voxels along each axis, with x first; NXxNY for a 2D image. Only raw files and text need it
    #[arg(long, value_name = "NXxNYxNZ", value_parser = parse_shape)]
    shape: Option<SampleShape>,
    /// Take that shape even if it looks reversed
    #[arg(long)]
    trust_shape: bool,
    /// The edge of a voxel, as in 5.3um, or in metres [default: the file's]
    #[arg(long, value_name = "LENGTH", value_parser = checked::<Length>, allow_hyphen_values = true)]
    voxel_size: Option<String>,
    /// The direction of the flow [default: x, or all with --periodic]
    #[arg(long, value_parser = ["x", "y", "z", "all"], ignore_case = true)]
    axis: Option<String>,
    /// The values of a pore voxel, as in 0,2 or 100..255; all others are solid [default: 0]
    #[arg(long, value_name = "VALUES", value_parser = checked::<Labels>, allow_hyphen_values = true)]
    pore: Option<String>,
    /// In a grey scan, the value below which a voxel is a pore
    #[arg(long, value_name = "VALUE", conflicts_with = "pore", allow_hyphen_values = true)]
    threshold: Option<f64>,
    /// The voxels that are the sample, along x, y and z, as in 0:100,0:100,50:150
    #[arg(long, value_name = "RANGES", value_parser = checked::<Crop>)]
    crop: Option<String>,
    /// The sample repeats along all axes, which gives the whole tensor
    #[arg(long)]
    periodic: bool,
    /// Add the formation factor and the tortuosity
    #[arg(long)]
    transport: bool,
    /// Add the capillary pressure and the relative permeabilities
    #[arg(long)]
    drainage: bool,
    /// The relative error that may be left [default: 1e-4]
    #[arg(long, value_name = "ERROR")]
    tolerance: Option<f64>,
    /// March lattice Boltzmann to the same permeability, which is slower, and lets `--set lbm.KEY=VALUE` change the flow
    #[arg(long)]
    march: bool,
    /// The relaxation time of --march. It changes how fast that settles, and never the result
    #[arg(long, value_name = "T")]
    tau: Option<f64>,
}

#[derive(Clone)]
struct SampleShape(Vec<u32>);

fn parse_shape(text: &str) -> Result<SampleShape, &'static str> {
    let edges: Option<Vec<u32>> =
        text.split(['x', 'X', '×', ',']).map(|edge| edge.trim().parse().ok()).collect();
    let edges = edges.filter(|edges| (2..=3).contains(&edges.len()) && !edges.contains(&0));
    edges.map(SampleShape).ok_or("expected voxels per axis, as in 128x128x128")
}

/// Text that a case will take for a `T`.
fn checked<T: std::str::FromStr>(text: &str) -> Result<String, T::Err> {
    text.parse::<T>().map(|_| text.to_owned())
}

fn table<const N: usize>(entries: [(&str, Option<Value>); N]) -> Table {
    entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

impl Sample {
    /// Collective.
    pub fn measure(&self, job: &Job) -> Result<()> {
        if self.tau.is_some_and(|tau| !(tau > 0.5 && tau.is_finite())) {
            return Err(Error::Input("--tau: must be finite, and above 0.5".into()));
        }
        let mut overrides = job.flags.overrides();
        let mut case = if self.march
            || overrides.iter().any(|own| own.key().starts_with("lbm."))
            || job.comm().exchanger() == ExchangerKind::PutDirect
            || resumes_march(job)?
        {
            self.marched()?
        } else {
            for own in overrides.iter_mut().filter(|own| own.key() == "run.steady_tolerance") {
                let tolerance = own
                    .value_text()
                    .parse::<f64>()
                    .ok()
                    .filter(|&own| own > 0.0)
                    .map(|own| own.clamp(1e-6, 0.1));
                let text = tolerance.map_or(own.value_text().into(), |own| format!("{own:?}"));
                *own = format!("rock.tolerance={text}").parse::<Override>()?;
            }
            table([(RockConfig::NAME, Some(self.solved()?.into()))])
        };
        // The picture lies along the flow.
        let normal = if self.axis() == Some(Axis::Z) { "y" } else { "z" };
        case.extend(toml! { output.pictures = [{ normal = normal }] });
        let name = self
            .file
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or("sample")
            .trim_end_matches(".gz");
        let case = Case::from_table(name.rsplit_once('.').map_or(name, |own| own.0), case);
        let summary = haloflux_solvers::of_case(case, &overrides)
            .and_then(|case| job.simulate_aloud(&case))
            .map_err(in_flags)?;
        if job.comm().rank() == 0 {
            self.conclude(&summary);
        }
        Ok(())
    }

    /// `None` for all.
    fn axis(&self) -> Option<Axis> {
        let name = self.axis.as_deref().unwrap_or(if self.periodic { "all" } else { "x" });
        name.to_lowercase().parse().ok()
    }

    fn file(&self) -> Result<&str> {
        self.file.to_str().ok_or_else(|| Error::Input("the file's name is not valid UTF-8".into()))
    }

    /// The table `[rock]`.
    fn solved(&self) -> Result<Table> {
        let flag = |is_set: bool| is_set.then_some(true.into());
        Ok(table([
            ("file", Some(self.file()?.into())),
            ("shape", self.shape.clone().map(|own| own.0.into())),
            ("trust_shape", flag(self.trust_shape)),
            ("voxel_size", self.voxel_size.clone().map(Into::into)),
            ("pore", self.pore.clone().map(Into::into)),
            ("threshold", self.threshold.map(Into::into)),
            ("crop", self.crop.clone().map(Into::into)),
            ("axis", self.axis.as_ref().map(|own| own.to_lowercase().into())),
            ("periodic", flag(self.periodic)),
            ("transport", flag(self.transport)),
            ("drainage", flag(self.drainage)),
            ("tolerance", self.tolerance.map(Into::into)),
        ]))
    }

    /// A case of lbm. The sample and its mirror image make one period along the flow, and the other sides are walls.
    fn marched(&self) -> Result<Table> {
        let refuse = |problem: &str| Error::Input(format!("marching lattice Boltzmann {problem}"));
        let is_plain = !(self.periodic || self.transport || self.drainage || self.crop.is_some());
        let axis = self
            .axis()
            .filter(|_| is_plain)
            .ok_or_else(|| refuse("gives only the permeability of a whole scan along one axis"))?;
        let size = self.voxel_size.as_ref().and_then(|own| own.parse::<Length>().ok());
        let (shape, size) = self
            .shape
            .as_ref()
            .zip(size)
            .ok_or_else(|| refuse("needs --shape and --voxel-size"))?;
        let mut cells = Vec::from_iter(shape.0.iter().map(|&edge| i64::from(edge)));
        *cells.get_mut(axis.index()).ok_or_else(|| refuse("finds no z axis in a 2D image"))? *= 2;
        let (name, cell_size, tolerance) =
            (axis.to_string(), checked_voxel_size(size)?, self.tolerance.unwrap_or(1e-4));
        let axis = name.as_str();
        let voxels = table([
            ("file", Some(self.file()?.into())),
            ("pore", self.pore.clone().map(Into::into)),
            ("threshold", self.threshold.map(Into::into)),
            ("trust_shape", self.trust_shape.then_some(true.into())),
            ("mirror", Some(axis.into())),
        ]);
        let sides = table([(axis, Some("periodic".into()))]);
        let mut lbm = toml! {
            cells = cells
            sides = sides
            darcy_flow = axis
            cell_size = cell_size
            solids = [{ voxels = voxels }]
        };
        lbm.extend(table([("tau", self.tau.map(Into::into))]));
        Ok(toml! {
            lbm = lbm
            run = { steps = 2_000_000, steady_tolerance = tolerance }
        })
    }

    fn conclude(&self, summary: &Summary) {
        let (one, mut gap) = (self.axis(), "\n");
        for axis in Axis::ALL.into_iter().filter(|&axis| one.is_none_or(|one| one == axis)) {
            let name = if one.is_some() {
                "permeability".into()
            } else {
                format!("permeability_{axis}{axis}")
            };
            let results = ["porosity", &format!("{name}_m2"), &format!("{name}_md")]
                .map(|name| summary.result(name));
            let [Some(porosity), Some(m2), Some(md)] = results else { continue };
            let (md, caveat) = (
                console::number(md),
                if summary.converged == Some(true) { "" } else { ", NOT converged" },
            );
            console::print(format_args!(
                "{gap}porosity {porosity:.6}, permeability along {axis} {m2:.5e} m² = {md} mD{caveat}"
            ));
            gap = "";
        }
    }
}

/// Collective. Whether the run goes on from a checkpoint of lbm.
fn resumes_march(job: &Job) -> Result<bool> {
    let destination = job.flags.destination("");
    let haloflux_run::Destination::Resuming(folder) = &destination else { return Ok(false) };
    let mut is_march = false;
    if destination.resumes(job.comm())? {
        // A checkpoint that cannot be read is reported by the run.
        _ = take_state(job.comm(), folder, &mut |state| {
            is_march = state.restoring().is_some_and(|own| own.solver != RockConfig::NAME);
            Ok(())
        });
    }
    Ok(is_march)
}

/// An error that names a key of `[rock]`, with the flag in its place.
fn in_flags(error: Error) -> Error {
    const FLAGS: [&str; 10] = [
        "shape",
        "trust_shape",
        "voxel_size",
        "pore",
        "threshold",
        "crop",
        "axis",
        "periodic",
        "drainage",
        "tolerance",
    ];
    let (Error::Input(_) | Error::Setting { .. }) = error else { return error };
    let mut message = error.to_string();
    for key in FLAGS {
        let flag = format!("--{}", key.replace('_', "-"));
        message = message.replace(&format!("`{key}`"), &format!("`{flag}`"));
    }
    Error::Input(message)
}
