//! The scalars in a checkpoint, and in the hash of the state.

use haloflux_core::Result;
use haloflux_core::reduce::StateHash;
use haloflux_io::checkpoint::SolverState;
use haloflux_mesh::FileOrder;

use super::Transport;
use super::carried::Carried;
use crate::newton::Newton;

impl<'a, const N: usize> Transport<'a, N> {
    /// Collective.
    pub fn register(&mut self, state: &mut SolverState, is_timed: bool) -> Result<()> {
        let comm = self.context.comm;
        let order = FileOrder::new(comm, &self.network.mesh)?;
        let mut numbers = vec![&mut self.solver.iterations];
        let has_frozen = |own: &Carried| f64::from(!is_timed && own.frozen.is_some());
        let mut flags = Vec::from_iter(self.scalars.iter().map(has_frozen));
        state.shared("frozen_limiters", &mut flags)?;
        for (carried, flag) in self.scalars.iter_mut().zip(flags) {
            let second = match flag > 0.0 {
                true => {
                    let frozen = &mut carried.frozen.get_or_insert_default().values;
                    frozen.resize(carried.values.len(), 0.0);
                    Some(("frozen_scalar", frozen))
                }
                false => is_timed.then_some(("previous_scalar", &mut carried.previous)),
            };
            for (age, values) in [("scalar", &mut carried.values)].into_iter().chain(second) {
                let access = (
                    |values: &[f64], node: usize| values[node],
                    |values: &mut [f64], node: usize, value| values[node] = value,
                );
                order.register(
                    (comm, state),
                    &format!("{age}.{}", carried.scalar.name),
                    &mut values[..],
                    access,
                )?;
            }
            numbers.extend(carried.range.iter_mut().chain(&mut carried.corrections));
        }
        numbers.extend(self.buoyant.iter_mut().map(|own| &mut own.work.inertia));
        // The results of a time step need what is gone by its end.
        numbers.extend(self.record.results.0.iter_mut().filter(|_| is_timed).map(|own| &mut own.1));
        let mut values = Vec::from_iter(numbers.iter().map(|number| **number));
        state.shared("scalars", &mut values)?;
        numbers.into_iter().zip(values).for_each(|(number, value)| *number = value);
        self.record.curves.iter_mut().try_for_each(|curves| curves.state(state))
    }

    /// Collective. Makes the rest agree with what has been restored, once the flow has.
    pub fn take_up(&mut self, newton: &mut Newton<'a, N>) -> Result<()> {
        self.forget_flows();
        for carried in &mut self.scalars {
            if let Some(frozen) = carried.frozen.take() {
                let values = std::mem::replace(&mut carried.values, frozen.values);
                self.gradients.update(&self.network, carried)?;
                carried.freeze_limiter(&self.gradients.slopes);
                carried.values = values;
            }
            self.gradients.gather(&self.network.mesh, &mut carried.values)?;
        }
        if newton.equations.model.problem.time_step.is_none() {
            self.evaluate(newton, false)
        } else {
            Ok(())
        }
    }

    /// Collective. Adds its values to the `hash` of the flow.
    pub fn hashed(&self, mut hash: StateHash) -> Result<StateHash> {
        for (carried, nth) in self.scalars.iter().zip(1..) {
            hash.add_bits(
                u64::MAX - nth,
                self.network.mesh.hash(self.context.comm, |node| [carried.values[node]])?.value(),
            );
        }
        Ok(hash)
    }
}
