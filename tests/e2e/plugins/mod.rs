//! Third parties' plugins: writing, approving and running them.
