//! Reaches endpoints, and signs in to clusters and clouds.
