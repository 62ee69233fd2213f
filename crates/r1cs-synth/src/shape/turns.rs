//! Records a loop whose turns all make the same constraints, up to the variables that they import.
//!
//! The first turn becomes a block. Of each later one, only the rows that import something are built:
//! they say what its imports are, and must otherwise equal the first turn's.

use super::{Block, Matrix, ShapeBuilder};
use crate::Error;

/// Follows a loop that runs to the end of its circuit.
#[derive(Default)]
pub(crate) struct Turns {
    begun: usize,
    first: Option<FirstTurn>,
    /// The rows of the current turn so far.
    rows: usize,
}

struct FirstTurn {
    /// For each row, whether it has an import other than the constant one.
    imports_in_row: Vec<bool>,
    /// The block without its other rows.
    importing: Block,
}

impl FirstTurn {
    fn of(block: &Block) -> Self {
        let has_import = |row| {
            let mut terms = block.matrices.iter().flat_map(|matrix| matrix.row(row));
            terms.any(|term| (1..block.imports).contains(&(term.slot as usize)))
        };
        let imports_in_row: Vec<_> = (0..block.rows()).map(has_import).collect();
        let matrices = block.matrices.each_ref().map(|matrix| {
            let mut kept = Matrix::default();
            for row in (0..block.rows()).filter(|&row| imports_in_row[row]) {
                kept.terms.extend(matrix.row(row));
                kept.starts.push(kept.terms.len() as u32);
            }
            kept
        });
        Self {
            imports_in_row,
            importing: Block { matrices, ..*block },
        }
    }
}

impl Turns {
    /// Counts a row, and says whether the builder should have it.
    #[inline]
    pub fn wants_row(&mut self) -> bool {
        self.rows += 1;
        let is_wanted = |first: &FirstTurn| first.imports_in_row.get(self.rows - 1) == Some(&true);
        self.first.as_ref().is_none_or(is_wanted)
    }

    /// Ends what came before the loop, or the current turn. Whatever follows is the next turn.
    pub fn end(&mut self, builder: &mut ShapeBuilder) -> Result<(), Error> {
        let (rows, turn) = (std::mem::take(&mut self.rows), self.begun.checked_sub(1));
        self.begun += 1;
        let Some((first, item)) = self.first.as_ref().zip(turn) else {
            if builder.close_block()? && turn.is_some() {
                self.first = builder.blocks.last().map(FirstTurn::of);
            }
            return Ok(());
        };
        let (importing, imports) = builder.take_open()?;
        if rows != first.imports_in_row.len() || importing != first.importing {
            return Err(Error::UnevenRepeat { item });
        }
        builder.instantiate_last_block(imports);
        Ok(())
    }
}
