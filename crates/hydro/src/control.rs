/// What set the length of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Control {
    /// The speed of sound, with the artificial viscosity.
    Sound,
    /// The speed of a face along x.
    VelocityX,
    /// The speed of a face along y.
    VelocityY,
    /// The speed of a face along z.
    VelocityZ,
    /// The rate at which a cell shrinks, or in a 3D deck grows.
    Compression,
    /// The cap on the growth from one step to the next.
    Rise,
    /// The cap on any step.
    Maximum,
    /// The time that was left.
    EndTime,
}
