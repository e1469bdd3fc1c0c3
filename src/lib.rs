//! haloflux
