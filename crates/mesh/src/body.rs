//! Which walls of a mesh are a body in a stream, and what the defaults of its forces rest on.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::space::{Bounds, cross, dot, length};
use haloflux_input::{BodySize, Scene, SideKind};

use crate::Placement;
use crate::components::side_of;
use crate::subdomain::{Subdomain, bounds_of};

/// The stream enters by a face whose outward normal has a smaller cosine with it.
const ENTERING: f64 = -0.1;
/// A stream is in the open if openings flank it on at least this share of the area that walls do.
const OPEN_FLANKS: f64 = 0.5;
/// A period lies along an axis if the cosine between them is greater.
const ALIGNED: f64 = 0.999;

/// What a patch is to the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchRole {
    /// Fluid crosses it.
    Opening,
    /// An inlet that blows across the stream, so that the stream does not pass it in the open.
    Jet,
    /// A wall with friction.
    Wall,
    /// A wall without friction.
    Slip,
    /// A mirror plane, which is never part of a body.
    Symmetry,
}

impl Subdomain {
    /// Collective. For each patch, whether it is part of a body in a stream along this unit vector.
    ///
    /// A tunnel's own walls reach an opening, lie on the box round the mesh, or enclose it. Other
    /// walls are the body. Without any, walls are a body if the stream passes them in the open, or
    /// if they begin downstream of the inflow, as a flat plate does.
    pub fn find_body(
        &self,
        comm: &dyn Comm,
        roles: &[PatchRole],
        stream: [f64; 3],
    ) -> Result<Vec<bool>> {
        let patches = &self.metadata.patches;
        let areas = self.sum_by_patch(comm, |face| {
            let normal = self.normal(face);
            let is_entry = dot(normal, stream) < ENTERING * length(normal);
            let is_exit = dot(normal, stream) > -ENTERING * length(normal);
            let [entry, exit] = [is_entry, is_exit].map(|is| if is { length(normal) } else { 0.0 });
            [entry, length(cross(normal, stream)), exit]
        })?;
        let is_open = |patch: &usize| matches!(roles[*patch], PatchRole::Opening | PatchRole::Jet);
        let is_inflow = |patch: &usize| is_open(patch) && areas[*patch][0] > 0.0;
        let is_solid = |patch: &usize| matches!(roles[*patch], PatchRole::Wall | PatchRole::Slip);
        let meets = |patch: usize, kind: &dyn Fn(&usize) -> bool| {
            patches[patch].neighbours.iter().filter(|other| kind(other)).count()
        };
        let all = || 0..patches.len();
        let is_inner = |patch: &usize| is_solid(patch) && !patches[*patch].is_outer;
        let select = |is_chosen: &dyn Fn(&usize) -> bool| {
            Some(Vec::from_iter(all().map(|patch| is_chosen(&patch)))).filter(|b| b.contains(&true))
        };
        // A model on a sting meets one outlet, and no other wall.
        let is_on_sting = |patch| {
            [meets(patch, &is_open), meets(patch, &is_inflow), meets(patch, &is_solid)] == [1, 0, 0]
        };
        let obstacles = select(&|&p| is_inner(&p) && (meets(p, &is_open) == 0 || is_on_sting(p)));

        let has_friction = roles.contains(&PatchRole::Wall);
        let grips = |patch: &usize| {
            if has_friction { roles[*patch] == PatchRole::Wall } else { is_solid(patch) }
        };
        let flank =
            |kind: &dyn Fn(&usize) -> bool| all().filter(kind).map(|p| areas[p][1]).sum::<f64>();
        // A stream that has no opening ahead of it turns a corner, in a duct.
        let is_exposed = all().any(|patch| is_inflow(&patch))
            && all().any(|patch| is_open(&patch) && areas[patch][2] > 0.0)
            && (flank(&|&patch| roles[patch] == PatchRole::Opening)
                > OPEN_FLANKS * flank(&is_solid)
                || all().filter(grips).all(|patch| meets(patch, &is_inflow) == 0));
        let exposed =
            || select(&|p| is_exposed && is_inner(p)).or(select(&|p| is_exposed && grips(p)));
        Ok(obstacles.or_else(exposed).unwrap_or(vec![false; patches.len()]))
    }

    /// Collective. The box round the mesh, what its sides mostly are, and the box round the body.
    pub fn scene(&self, comm: &dyn Comm, roles: &[PatchRole], is_body: &[bool]) -> Result<Scene> {
        let dimensions = self.metadata.size.dimensions;
        let mut scene = Scene::new(dimensions, self.domain(comm)?);
        let areas = self.sum_by_patch(comm, |face| {
            let mut areas = [0.0; 6];
            let bounds = Bounds::of(face.corners().iter().map(|&node| self.points[node as usize]));
            if let Some((axis, end)) = side_of(&scene.domain, &bounds, dimensions) {
                areas[2 * axis + end] = length(self.normal(face));
            }
            areas
        })?;
        for (nth, side) in scene.sides.as_flattened_mut().iter_mut().enumerate() {
            let on_side = areas.iter().zip(roles).filter(|(areas, _)| areas[nth] > 0.0);
            *side = match on_side.max_by(|one, other| one.0[nth].total_cmp(&other.0[nth])) {
                None | Some((_, PatchRole::Opening | PatchRole::Jet)) => SideKind::Open,
                Some((_, PatchRole::Wall)) => SideKind::Wall,
                Some((_, PatchRole::Slip | PatchRole::Symmetry)) => SideKind::Mirror,
            };
        }
        for period in self.metadata.periods.iter().filter(|period| !period.turns()) {
            let along = (0..dimensions)
                .find(|&axis| period.shift[axis].abs() > ALIGNED * length(period.shift));
            along.into_iter().for_each(|axis| scene.sides[axis] = [SideKind::Periodic; 2]);
        }
        scene.body = self.bounds_of_patches(comm, is_body)?;
        Ok(scene)
    }

    /// Collective. The box round the chosen patches in their [`Placement`], if there are any.
    pub fn bounds_of_patches(&self, comm: &dyn Comm, is_chosen: &[bool]) -> Result<Option<Bounds>> {
        is_chosen
            .contains(&true)
            .then(|| bounds_of(comm, self.points_on(comm, is_chosen)?.into_iter()))
            .transpose()
    }

    /// Collective. The size of a body along the axes of drag, lift and side force.
    pub fn body_size(
        &self,
        comm: &dyn Comm,
        is_body: &[bool],
        axes: [[f64; 3]; 3],
    ) -> Result<BodySize> {
        let points = self.points_on(comm, is_body)?;
        let reach = |sign: f64| {
            comm.greatest(axes.map(|axis| {
                let along = points.iter().map(|&point| sign * dot(point, axis));
                along.fold(f64::NEG_INFINITY, f64::max)
            }))
        };
        let (ahead, behind) = (reach(1.0)?, reach(-1.0)?);
        let extents = [0, 1, 2].map(|nth| ahead[nth] + behind[nth]);
        let shadows = self.sum_by_patch(comm, |face| {
            let along = f64::from(is_body[face.patch as usize]) * dot(self.normal(face), axes[0]);
            [along.max(0.0), (-along).max(0.0)]
        })?;
        let [front, back] = [0, 1].map(|nth| shadows.iter().map(|own| own[nth]).sum::<f64>());
        let is_plane = self.metadata.size.dimensions == 2;
        Ok(BodySize { extents, frontal_area: if is_plane { extents[1] } else { front.max(back) } })
    }

    /// Collective. The corners of this rank's faces of some patches, in their [`Placement`].
    fn points_on(&self, comm: &dyn Comm, is_chosen: &[bool]) -> Result<Vec<[f64; 3]>> {
        let (placement, faces) = (
            Placement::new(comm, self, is_chosen)?,
            self.own_faces().filter(|face| is_chosen[face.patch as usize]),
        );
        let corners = faces.flat_map(|face| {
            face.corners().iter().map(|&node| (face.patch as usize, self.points[node as usize]))
        });
        Ok(corners.map(|(patch, point)| placement.of_patch(self, patch).moved(point)).collect())
    }
}
