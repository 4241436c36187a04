//! Names the scopes that are open, so that other threads can work for them.

use super::Ledger;
use super::flow::{Frame, RECURSIVE};
use crate::heap;
use crate::record::catalog::{self, Ancestor, PointId, Role};

impl Ledger {
    /// The point under which workers of the open scopes record.
    pub fn region(&mut self) -> PointId {
        let known = |frame: &Frame| {
            let cell = &self.cells.list[frame.cell as usize];
            frame.region.or(matches!(cell.role, Role::Region(_)).then(|| cell.key.point()))
        };
        let mut frames = self.flow.stack.iter().enumerate().rev();
        let last_known = frames.find_map(|(index, frame)| Some((index, known(frame)?)));
        let (index, mut region) = last_known.unwrap_or((0, PointId::ROOT_REGION));

        for frame in &mut self.flow.stack[index + 1..] {
            let cell = &self.cells.list[frame.cell as usize];
            if cell.is_ordinary {
                let mut catalog = catalog::lock();
                let mut ancestors = heap::list();
                if let Role::Region(outer) = catalog.points.values[region.index()].options.role {
                    ancestors.extend_from_slice(outer.ancestors);
                }
                if !frame.has(RECURSIVE) {
                    let (row, category, parent) = (cell.row(), cell.category, cell.parent);
                    ancestors.push(Ancestor { row, category, parent, covered: [false; 2] });
                }
                for scope in &mut ancestors {
                    scope.covered = [0, 1].map(|kind| scope.covered[kind] || cell.declares[kind]);
                }
                region = catalog.region(cell.path, &ancestors);
            }
            frame.region = Some(region);
        }
        region
    }
}
