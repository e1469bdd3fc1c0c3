//! The XDMF index of an export's raw arrays.

use std::fs;
use std::path::Path;

use haloflux_core::Result;

use super::Export;
use crate::{FieldInfo, FieldKind, GridFields, Placement, replace_file};

impl Export {
    /// Lists those of `outputs`, each a step and a time, whose files are there.
    pub fn write_index(
        &self,
        source: &dyn GridFields,
        folder: &Path,
        outputs: &[(u64, f64)],
    ) -> Result<()> {
        let Some(index) = self.index_file() else { return Ok(()) };
        let (domain, infos) =
            (source.grid().domain(), self.fields.iter().map(|&field| source.fields()[field]));
        let is_whole = |step, info| {
            fs::metadata(folder.join(self.file(step, info)))
                .is_ok_and(|file| file.len() == self.bytes(domain, info))
        };
        let [nx, ny, nz] = self.samples(domain.region()).shape();
        let mesh = self.mesh([nx, ny, nz], source.placement());
        let grid = |&(step, time): &(u64, f64)| {
            let attribute = |info: FieldInfo| {
                let (kind, components) =
                    if info.kind == FieldKind::Vector { ("Vector", " 3") } else { ("Scalar", "") };
                let (number, precision) =
                    if info.kind == FieldKind::Mask { ("UChar", 1) } else { ("Float", 8) };
                format!(
                    "<Attribute Name=\"{}\" AttributeType=\"{kind}\" Center=\"Cell\"><DataItem Format=\"Binary\" Endian=\"Little\" \
                     NumberType=\"{number}\" Precision=\"{precision}\" Dimensions=\"{nz} {ny} {nx}{components}\">{}</DataItem></Attribute>\n",
                    info.name,
                    xml_text(&self.file(step, info)),
                )
            };
            let attributes: String = infos.clone().map(attribute).collect();
            format!(
                "<Grid Name=\"step {step}\" GridType=\"Uniform\">\n<Time Value=\"{time:?}\"/>\n{mesh}{attributes}</Grid>\n"
            )
        };
        let grids: String = outputs
            .iter()
            .filter(|(step, _)| infos.clone().all(|info| is_whole(*step, info)))
            .map(grid)
            .collect();
        replace_file(
            &folder.join(index),
            format!(
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\">\n<Domain>\n\
             <Grid Name=\"{}\" GridType=\"Collection\" CollectionType=\"Temporal\">\n{grids}</Grid>\n</Domain>\n</Xdmf>\n",
                xml_text(&self.name),
            ),
        )
    }

    /// Each sample is the centre of a cell as wide as the stride. XDMF lists z first.
    fn mesh(&self, shape: [usize; 3], placement: Placement) -> String {
        let list = |entry: &dyn Fn(usize) -> String| [2, 1, 0].map(entry).join(" ");
        if !placement.is_uniform() {
            let nodes = list(&|axis| (shape[axis] + 1).to_string());
            let edges = [0, 1, 2].map(|axis| self.edges(axis, shape[axis], placement)).concat();
            return format!(
                "<Topology TopologyType=\"3DRectMesh\" Dimensions=\"{nodes}\"/>\n<Geometry GeometryType=\"VXVYVZ\">{edges}</Geometry>\n"
            );
        }
        let width = |axis: usize| {
            placement.spacing[axis]
                * if shape[axis] > 1 { self.spacing(axis).1 as f64 } else { 1.0 }
        };
        let origin = |axis: usize| {
            placement.origin[axis]
                + self.spacing(axis).0 as f64 * placement.spacing[axis]
                + 0.5 * (placement.spacing[axis] - width(axis))
        };
        let item = |value: &dyn Fn(usize) -> f64| {
            format!(
                "<DataItem Format=\"XML\" NumberType=\"Float\" Precision=\"8\" Dimensions=\"3\">{}</DataItem>",
                list(&|axis| format!("{:?}", value(axis)))
            )
        };
        format!(
            "<Topology TopologyType=\"3DCoRectMesh\" Dimensions=\"{}\"/>\n<Geometry GeometryType=\"ORIGIN_DXDYDZ\">{}{}</Geometry>\n",
            list(&|axis| (shape[axis] + 1).to_string()),
            item(&origin),
            item(&width),
        )
    }

    /// Those of the cells of so many samples along a stretched grid's axis.
    fn edges(&self, axis: usize, samples: usize, placement: Placement) -> String {
        let (first, stride) = self.spacing(axis);
        let stride = if samples > 1 { stride as f64 } else { 1.0 };
        let edge = |nth: usize| {
            let cells = first as f64 + 0.5 + (nth as f64 - 0.5) * stride;
            format!("{:?}", placement.coordinate(axis, cells))
        };
        format!(
            "<DataItem Format=\"XML\" NumberType=\"Float\" Precision=\"8\" Dimensions=\"{}\">{}</DataItem>",
            samples + 1,
            Vec::from_iter((0..=samples).map(edge)).join(" ")
        )
    }
}

fn xml_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
