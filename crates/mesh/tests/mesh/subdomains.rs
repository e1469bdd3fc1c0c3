use haloflux_core::comm::{Comm, in_process};
use haloflux_core::reduce::StateHash;
use haloflux_mesh::{FileOrder, MeshConfig, ScatterAdd, Shape};

use crate::boxes;

#[test]
fn every_node_and_cell_has_one_owner() {
    for config in boxes() {
        let size = config.load(&Default::default()).unwrap().size();
        let shares = in_process(5, |comm| {
            let subdomain = config.distribute(comm, &Default::default())?;
            assert!(subdomain.parts.iter().all(|part| part.len() <= 60));
            Ok((subdomain.ids[..subdomain.owned()].to_vec(), subdomain.share().each_cell().count()))
        });
        let (ids, cells): (Vec<_>, Vec<_>) = shares.unwrap().into_iter().unzip();
        let mut ids = ids.concat();
        ids.sort_unstable();
        assert_eq!(ids, Vec::from_iter(0..size.nodes as u64));
        assert_eq!(cells.iter().sum::<usize>(), size.cell_count());
    }
}

#[test]
fn values_go_to_the_order_of_the_file_and_back() {
    let config = &boxes()[3];
    in_process(3, |comm| {
        let subdomain = config.distribute(comm, &Default::default())?;
        let order = FileOrder::new(comm, &subdomain)?;
        let stretch = order.collect(comm, |node| subdomain.ids[node] as f64)?;
        assert_eq!(stretch, Vec::from_iter(order.stretch.range(0).map(|id| id as f64)));
        let mut back = vec![u64::MAX; subdomain.owned()];
        order.spread(comm, &stretch, |node, id| back[node] = id as u64)?;
        assert_eq!(back, subdomain.ids[..subdomain.owned()]);
        Ok(())
    })
    .unwrap();
}

#[test]
fn scatter_add_has_the_same_bits_on_any_ranks() {
    for config in boxes() {
        let lumped_volumes = |comm: &dyn Comm| {
            let subdomain = config.distribute(comm, &Default::default())?;
            let mut scatter = ScatterAdd::new(comm, &subdomain)?;
            let nodes = Vec::from_iter(subdomain.parts.iter().enumerate().map(|(nth, part)| {
                [&Vec::from_iter(part.start as u32..part.end as u32), scatter.borrowed(nth)]
                    .concat()
            }));
            let sums = scatter.run(|_, part, partials: &mut [f64]| {
                for shape in Shape::ALL {
                    for cell in subdomain
                        .cells_of(shape, subdomain.parts[part].clone())
                        .chunks(shape.corners())
                    {
                        let volume = shape.volume(|corner| subdomain.points[cell[corner] as usize]);
                        for node in cell {
                            partials[nodes[part].binary_search(node).unwrap()] +=
                                volume / cell.len() as f64;
                        }
                    }
                }
            })?;
            let mut totals = vec![0.0; subdomain.owned()];
            let parts = subdomain.parts.iter().enumerate();
            parts.for_each(|(nth, part)| sums.write(nth, &mut totals[part.clone()]));
            let mut hash = StateHash::default();
            subdomain.ids.iter().zip(&totals).for_each(|(&id, &total)| hash.add(id, total));
            let volume =
                haloflux_core::reduce::ExactSum::from_iter(totals.iter().copied()).total(comm)?;
            assert!((volume - 2.0).abs() < 1e-13);
            hash.global(comm)
        };
        let hashes = [1, 2, 3, 7].map(|ranks| in_process(ranks, lumped_volumes).unwrap()[0]);
        assert_eq!(hashes, [hashes[0]; 4], "{config:?}");
    }
}

#[test]
fn no_cut_runs_between_the_close_nodes_of_flat_cells() {
    for shape in ["quads", "triangles"] {
        let text = format!(
            "box = {{ cells = [61, 5], size = [1, 1e-3] }}\nshape = '{shape}'\npart_nodes = 40"
        );
        let config: MeshConfig = toml::from_str(&text).unwrap();
        let spans = in_process(1, |comm| {
            let subdomain = config.distribute(comm, &Default::default())?;
            let part_of =
                |node: u32| subdomain.parts.partition_point(|part| part.end <= node as usize);
            let x = |node: u32| subdomain.points[node as usize][0];
            let pairs = subdomain
                .cells
                .iter()
                .flat_map(|(_, cell)| cell.iter().zip(cell.iter().cycle().skip(1)));
            let close = Vec::from_iter(pairs.filter(|&(&one, &other)| x(one) == x(other)));
            let cut =
                close.iter().filter(|&&(&one, &other)| part_of(one) != part_of(other)).count();
            Ok((subdomain.parts.len(), close.len(), cut))
        });
        assert_eq!(spans.unwrap(), [(10, 2 * 61 * 5, 0)], "{shape}");
    }
}
