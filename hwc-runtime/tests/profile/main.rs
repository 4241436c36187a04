//! Profiles as data: histograms, rates, formulas, the file, merging and the table.

mod build;
mod file;
mod formula;
mod histogram;
mod merge;
mod rates;
mod table;
