//! Named volumes of a mesh. Cases call them regions, and Fluent and OpenFOAM call them cell zones.

use foldhash::HashMap;
use haloflux_core::{Error, Result};

use crate::Shape;
use crate::metadata::{Zone, distinct};

/// A cell's word in [`Pieces`](crate::pieces::Pieces) has its zone above so many bits of its id.
pub(crate) const ID_BITS: u32 = 40;
const MOST_ZONES: usize = 1 << (u64::BITS - ID_BITS);

/// The zone of each cell of a whole mesh.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CellZones {
    pub zones: Vec<Zone>,
    places: HashMap<Vec<String>, u32>,
    /// The first cell and the zone of each run of cells, for each shape. Cells before any run are in zone 0.
    runs: [Vec<[u32; 2]>; Shape::ALL.len()],
}

impl CellZones {
    /// The zone that has just these names, which is added if it is new.
    pub fn named(&mut self, names: impl Iterator<Item = String>) -> u32 {
        *self.places.entry(distinct(names)).or_insert_with_key(|names| {
            self.zones.push(Zone { names: names.clone(), solid: None });
            self.zones.len() as u32 - 1
        })
    }

    /// The zone that has the names of both.
    pub fn united(&mut self, zones: [u32; 2]) -> u32 {
        let names = zones.map(|zone| self.zones[zone as usize].names.clone());
        self.named(names.into_iter().flatten())
    }

    /// Puts the cells of a shape from the `first` on into a zone. Calls come in the cells' order.
    pub fn set_from(&mut self, shape: Shape, first: usize, zone: u32) {
        let runs = &mut self.runs[shape as usize];
        if runs.last().map_or(0, |run| run[1]) != zone {
            runs.push([first as u32, zone]);
        }
    }

    /// Gives all cells of a shape their zones anew.
    pub fn set_all(&mut self, shape: Shape, zones: impl Iterator<Item = u32>) {
        self.runs[shape as usize].clear();
        zones.enumerate().for_each(|(nth, zone)| self.set_from(shape, nth, zone));
    }

    pub fn of(&self, shape: Shape, nth: usize) -> u32 {
        let runs = &self.runs[shape as usize];
        runs[..runs.partition_point(|run| run[0] as usize <= nth)].last().map_or(0, |run| run[1])
    }

    /// The same zones, with no cells yet.
    pub fn emptied(&self) -> Self {
        Self { runs: Default::default(), ..self.clone() }
    }

    pub fn require_few(&self) -> Result<()> {
        match self.zones.len() < MOST_ZONES / 2 {
            true => Ok(()),
            false => Err(Error::Input(format!("it has {} volumes or more", MOST_ZONES / 2))),
        }
    }
}
