//! The exact solution of a Riemann problem in an ideal gas, where no vacuum forms.

pub const GAMMA: f64 = 1.4;

#[derive(Clone, Copy, Debug)]
pub struct RiemannState {
    pub density: f64,
    pub velocity: f64,
    pub pressure: f64,
}

impl RiemannState {
    pub fn energy(&self) -> f64 {
        self.pressure / ((GAMMA - 1.0) * self.density)
    }

    fn sound_speed(&self) -> f64 {
        (GAMMA * self.pressure / self.density).sqrt()
    }

    fn mirrored(&self) -> Self {
        Self { velocity: -self.velocity, ..*self }
    }

    /// The gas behind a wave that runs left into this one, and brings it to `pressure`.
    fn behind_wave(&self, pressure: f64) -> Self {
        let ratio = pressure / self.pressure;
        if ratio > 1.0 {
            let mu = (GAMMA - 1.0) / (GAMMA + 1.0);
            let density = self.density * (ratio + mu) / (mu * ratio + 1.0);
            let jump = ((pressure - self.pressure) * (1.0 / self.density - 1.0 / density)).sqrt();
            return Self { density, velocity: self.velocity - jump, pressure };
        }
        let behind = Self { density: self.density * ratio.powf(1.0 / GAMMA), pressure, ..*self };
        let gain = 2.0 / (GAMMA - 1.0) * (self.sound_speed() - behind.sound_speed());
        Self { velocity: self.velocity + gain, ..behind }
    }

    /// The gas at x/t = `speed`, left of the contact.
    fn sample(&self, star_pressure: f64, speed: f64) -> Self {
        let star = self.behind_wave(star_pressure);
        if star_pressure > self.pressure {
            let shock = (star.density * star.velocity - self.density * self.velocity)
                / (star.density - self.density);
            return if speed < shock { *self } else { star };
        }
        let sound =
            (2.0 * self.sound_speed() + (GAMMA - 1.0) * (self.velocity - speed)) / (GAMMA + 1.0);
        let sound = sound.clamp(star.sound_speed(), self.sound_speed());
        self.behind_wave(
            self.pressure * (sound / self.sound_speed()).powf(2.0 * GAMMA / (GAMMA - 1.0)),
        )
    }
}

pub struct Riemann {
    left: RiemannState,
    right: RiemannState,
    star_pressure: f64,
}

impl Riemann {
    /// Finds, by bisection, the pressure at which both waves leave the gas at one velocity.
    pub fn solve(left: RiemannState, right: RiemannState) -> Self {
        let (mut low, mut high) = (1e-30_f64, 1e30);
        for _ in 0..100 {
            let pressure = (low * high).sqrt();
            let closing = left.behind_wave(pressure).velocity
                + right.mirrored().behind_wave(pressure).velocity;
            if closing > 0.0 { low = pressure } else { high = pressure }
        }
        Self { left, right, star_pressure: low }
    }

    /// The gas on the left and on the right of the contact.
    pub fn stars(&self) -> [RiemannState; 2] {
        [
            self.left.behind_wave(self.star_pressure),
            self.right.mirrored().behind_wave(self.star_pressure).mirrored(),
        ]
    }

    /// The gas at x/t = `speed`.
    pub fn at(&self, speed: f64) -> RiemannState {
        match speed < self.stars()[0].velocity {
            true => self.left.sample(self.star_pressure, speed),
            false => self.right.mirrored().sample(self.star_pressure, -speed).mirrored(),
        }
    }
}
