//! Turns figures and maps into pixels. Only this module needs plotters and a font.

mod bars;
mod canvas;
mod figure;
mod heat_map;
mod lines;
mod ruler;
