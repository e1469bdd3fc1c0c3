//! The faces of a block, which are strided but for those across the slowest axis.

use haloflux_core::Result;
use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::Axis;
use haloflux_io::picture::Panel;
use haloflux_workloads::Faces;

use crate::report::{Sheet, cells, figures};
use crate::{Finding, Lab, MachineProfile};

pub(super) fn run(lab: &Lab, profile: &mut MachineProfile) -> Result<Finding> {
    let mut finding = Finding::new(
        "Strided faces, buffered against unbuffered",
        "Each rank swaps two faces of a cube, with five values for each cell. A face across x uses one value \
         of each cache line. `put-pscw` packs a buffer, and `put-direct` synchronises in the same way but puts \
         from field to field, by derived datatypes. Each time includes writing the faces and reading the \
         ghosts, as a solver would.",
    );
    let is_compared = |kind| {
        [lab.comm.exchanger(), ExchangerKind::PutPscw, ExchangerKind::PutDirect].contains(&kind)
    };
    let (kinds, comms): (Vec<_>, Vec<_>) =
        lab.all_exchangers().filter(|entry| is_compared(entry.0)).unzip();
    let place_of = |kind| kinds.iter().position(|&other| other == kind);
    let [direct, buffered] = [ExchangerKind::PutDirect, ExchangerKind::PutPscw].map(place_of);
    let packer =
        place_of(lab.comm.exchanger()).filter(|_| lab.comm.direct().is_none()).unwrap_or(0);
    let title = "µs an exchange, by the cube's edge in cells";
    let mut sheet = Sheet::new("times", title, &["edge", "across"]).with_columns(&kinds);
    for (level, edge) in [20, lab.effort.choose(48, 112)].into_iter().enumerate() {
        let (mut bars, mut packing, mut ratios) = (Vec::new(), Vec::new(), Vec::new());
        for axis in Axis::ALL {
            let faces = comms.iter().map(|&comm| Faces::new(comm, axis, edge));
            let mut faces = faces.collect::<Result<Vec<_>>>()?;
            let times: Vec<_> = lab.race(&mut faces)?.iter().map(|time| time.scaled(1e6)).collect();
            let (seconds, cost) = faces[packer].packing();
            packing.push((lab.comm.greatest([seconds])?[0], cost));
            sheet.add_with(cells![edge, axis.to_string()], times.iter().copied());
            for (kind, time) in kinds.iter().zip(&times) {
                bars.push(time.bar(format!("{axis}, {kind}")));
            }
            if let Some((direct, buffered)) = direct.zip(buffered) {
                let ratio = figures(times[direct].median / times[buffered].median);
                ratios.push(format!("{ratio} across {axis}"));
            }
        }
        let ((strided, scattered), (plain, rows)) = (packing[0], packing[2]);
        profile.packing.run_seconds[level] =
            (strided - plain).max(0.0) / (scattered.runs - rows.runs) as f64;
        profile.packing.byte_seconds[level] =
            plain / ((rows.sent + rows.copied) * size_of::<f64>()) as f64;
        if plain > 0.0 {
            finding.note(format!(
                "At {edge}³, packing takes {} times as long across x as across z.",
                figures(strided / plain)
            ));
        }
        if !ratios.is_empty() {
            let ratios = ratios.join(", ");
            finding.note(format!("At {edge}³, the unbuffered time over the buffered is {ratios}."));
        }
        let heading = format!("{edge}³ cells a rank");
        finding.panels.push(Panel::bars("µs an exchange", bars).headed(heading));
    }
    if direct.is_none() {
        finding.note(
            "The unbuffered exchanger is MPI's: run this under `mpiexec`, with every exchanger.",
        );
    }
    finding.sheets.push(sheet);
    Ok(finding)
}
