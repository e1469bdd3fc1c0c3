//! The XDMF index of an export's raw arrays.

use std::fs;
use std::path::Path;

use haloflux_core::Result;

use super::Export;
use crate::xml::xml_text;
use crate::{FieldInfo, FieldKind, GridFields, Placement, SeriesIndex, if_found, unreadable};

impl Export {
    /// Starts its index anew, with those of `outputs`, each a step and a time, whose files are there.
    pub fn start_index(
        &self,
        source: &dyn GridFields,
        folder: &Path,
        outputs: &[(u64, f64)],
    ) -> Result<Option<SeriesIndex>> {
        let Some(index) = self.index_file() else { return Ok(None) };
        let mut text = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\">\n<Domain>\n\
             <Grid Name=\"{}\" GridType=\"Collection\" CollectionType=\"Temporal\">\n",
            xml_text(&self.name),
        );
        for &output in outputs {
            let mut is_whole = true;
            for info in self.fields.iter().map(|&field| source.fields()[field]) {
                let path = folder.join(self.file(output.0, info));
                let found = if_found(fs::metadata(&path)).map_err(unreadable(&path))?;
                is_whole &= found
                    .is_some_and(|file| file.len() == self.bytes(source.grid().domain(), info));
            }
            text.extend(is_whole.then(|| self.entry(source, output)));
        }
        SeriesIndex::create(&folder.join(index), &text, "</Grid>\n</Domain>\n</Xdmf>\n").map(Some)
    }

    /// Adds the step and time of an output that has been written to its `index`.
    pub fn list(
        &self,
        index: &mut SeriesIndex,
        source: &dyn GridFields,
        output: (u64, f64),
    ) -> Result<()> {
        index.push(&self.entry(source, output))
    }

    fn entry(&self, source: &dyn GridFields, (step, time): (u64, f64)) -> String {
        let [nx, ny, nz] = self.samples(source.grid().domain().region()).shape();
        let attribute = |info: FieldInfo| {
            let (kind, components) =
                if info.kind == FieldKind::Vector { ("Vector", " 3") } else { ("Scalar", "") };
            let (number, precision) =
                if info.kind == FieldKind::Mask { ("UChar", 1) } else { ("Float", 8) };
            format!(
                "<Attribute Name=\"{}\" AttributeType=\"{kind}\" Center=\"Cell\"><DataItem Format=\"Binary\" Endian=\"Little\" \
                 NumberType=\"{number}\" Precision=\"{precision}\" Dimensions=\"{nz} {ny} {nx}{components}\">{}</DataItem></Attribute>\n",
                xml_text(info.name),
                xml_text(&self.file(step, info)),
            )
        };
        let attributes =
            String::from_iter(self.fields.iter().map(|&field| attribute(source.fields()[field])));
        let mesh = self.mesh([nx, ny, nz], source.placement());
        format!(
            "<Grid Name=\"step {step}\" GridType=\"Uniform\">\n<Time Value=\"{time:?}\"/>\n{mesh}{attributes}</Grid>\n"
        )
    }

    /// Each sample is the centre of a cell as wide as the stride. XDMF lists z first.
    fn mesh(&self, shape: [usize; 3], placement: Placement) -> String {
        let nodes = [2, 1, 0].map(|axis| (shape[axis] + 1).to_string()).join(" ");
        if !placement.is_uniform() {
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
        let item = |value: &dyn Fn(usize) -> f64| inline_item(&[2, 1, 0].map(value));
        let items = item(&origin) + &item(&width);
        format!(
            "<Topology TopologyType=\"3DCoRectMesh\" Dimensions=\"{nodes}\"/>\n<Geometry GeometryType=\"ORIGIN_DXDYDZ\">{items}</Geometry>\n"
        )
    }

    /// The edges of the cells of so many samples along a stretched grid's axis.
    fn edges(&self, axis: usize, samples: usize, placement: Placement) -> String {
        let (first, stride) = self.spacing(axis);
        let stride = if samples > 1 { stride as f64 } else { 1.0 };
        let cells = (0..=samples).map(|nth| first as f64 + 0.5 + (nth as f64 - 0.5) * stride);
        inline_item(&Vec::from_iter(cells.map(|cells| placement.coordinate(axis, cells))))
    }
}

/// A data item whose numbers are in the index itself.
fn inline_item(numbers: &[f64]) -> String {
    let text = Vec::from_iter(numbers.iter().map(|number| format!("{number:?}"))).join(" ");
    format!(
        "<DataItem Format=\"XML\" NumberType=\"Float\" Precision=\"8\" Dimensions=\"{}\">{text}</DataItem>",
        numbers.len()
    )
}
