//! The `permeability` command: an lbm case, put together from flags.

use std::path::PathBuf;

use clap::Args;
use haloflux_command::console;
use haloflux_command::simulate::Job;
use haloflux_core::grid::Axis;
use haloflux_core::{Error, Result};
use haloflux_run::Case;

#[derive(Args)]
pub struct Sample {
    /// One byte per voxel, x fastest, no header; plain or gzipped
    file: PathBuf,
    /// Voxels along each axis; NXxNY for a 2D image
    #[arg(long, value_name = "NXxNYxNZ", value_parser = parse_shape)]
    shape: SampleShape,
    /// The edge of a voxel
    #[arg(long, value_name = "METRES", value_parser = parse_length, allow_hyphen_values = true)]
    voxel_size: f64,
    /// The direction of the flow
    #[arg(long, default_value = "x")]
    axis: Axis,
    /// The value of a pore voxel; all others are solid
    #[arg(long, default_value = "0", value_name = "VALUE")]
    pore: u8,
    /// The relaxation time. It changes how fast the flow settles, not the result [default: chosen from the pore size]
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

fn parse_length(text: &str) -> Result<f64, &'static str> {
    let length = text.parse().ok().filter(|length: &f64| length.is_finite() && *length > 0.0);
    length.ok_or("expected a positive number of metres, as in 5.3e-6")
}

impl Sample {
    /// Collective.
    pub fn measure(&self, job: &Job) -> Result<()> {
        let summary =
            job.simulate_aloud(&haloflux_solvers::of_case(self.case()?, &job.flags.overrides())?)?;
        let results =
            ["porosity", "permeability_m2", "permeability_md"].map(|name| summary.result(name));
        if let ([Some(porosity), Some(m2), Some(md)], 0) = (results, job.comm().rank()) {
            let caveat = if summary.converged == Some(true) { "" } else { ", NOT converged" };
            let (axis, md) = (self.axis, console::number(md));
            console::print(format_args!(
                "\nporosity {porosity:.6}, permeability along {axis} {m2:.5e} m² = {md} mD{caveat}"
            ));
        }
        Ok(())
    }

    /// The sample and its mirror image make one period along the flow. The other sides are walls.
    fn case(&self) -> Result<Case> {
        let mut cells: Vec<i64> = self.shape.0.iter().map(|&edge| edge.into()).collect();
        let refuse = |problem: &str| Error::Input(problem.into());
        *cells.get_mut(self.axis.index()).ok_or_else(|| refuse("a 2D image has no z axis"))? *= 2;
        let file =
            self.file.to_str().ok_or_else(|| refuse("the file's name is not valid UTF-8"))?;
        let (axis, pore, cell_size) = (self.axis.to_string(), self.pore, self.voxel_size);
        let axis = axis.as_str();
        let sides = toml::Table::from_iter([(axis.into(), "periodic".into())]);
        let mut lbm = toml::toml! {
            cells = cells
            sides = sides
            darcy_flow = axis
            cell_size = cell_size
            solids = [{ voxels = { file = file, pore = pore, mirror = axis } }]
        };
        lbm.extend(self.tau.map(|tau| ("tau".to_owned(), tau.into())));
        // The picture lies along the flow.
        let normal = if self.axis == Axis::Z { "y" } else { "z" };
        let case = toml::toml! {
            lbm = lbm
            output = { pictures = [{ normal = normal }] }
            run = { steps = 2_000_000, steady_tolerance = 1e-4 }
        };
        let name = self.file.file_name().and_then(|name| name.to_str()).unwrap_or("sample");
        Ok(Case::from_table(name.trim_end_matches(".gz").trim_end_matches(".raw"), case))
    }
}
