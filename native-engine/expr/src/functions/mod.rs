//! The native functions, one file per family. Each family's `bind` picks a kernel by name and types.

mod arithmetic;
pub mod bloom;
mod cast;
mod comparison;
mod datetime;
mod decimal;
pub mod hash;
mod string;

use ferro_vector::{Array, DataType, Error, Result};

use crate::{Expr, Kernel, Mode};

/// A call of a function, as the plan states it. Result types are always Spark's.
pub struct Call<'a> {
    pub name: &'a str,
    pub arguments: Vec<Expr>,
    pub result: DataType,
    pub mode: Mode,
}

impl Call<'_> {
    pub fn bind(self) -> Result<Expr> {
        let families: [fn(&Call) -> Option<Kernel>; _] = [
            comparison::bind,
            decimal::bind,
            arithmetic::bind,
            cast::bind,
            string::bind,
            datetime::bind,
            hash::bind,
            bloom::bind,
        ];
        match (self.name, families.iter().find_map(|bind| bind(&self))) {
            (_, Some(kernel)) => Ok(Expr::call(kernel, self.arguments, self.result)),
            ("and", _) => Ok(Expr::and(self.arguments)),
            ("or", _) => Ok(Expr::or(self.arguments)),
            ("coalesce", _) => Ok(Expr::coalesce(self.arguments, self.result)),
            (name, None) => {
                let types: Vec<_> = self.arguments.iter().map(Expr::data_type).collect();
                Err(Error::invalid(format!("no function {name}{types:?} -> {:?}", self.result)))
            }
        }
    }

    fn input(&self, argument: usize) -> DataType {
        self.arguments[argument].data_type()
    }

    /// An argument that is a literal and not null.
    fn literal(&self, argument: usize) -> Option<&Array> {
        self.arguments.get(argument)?.as_literal().filter(|value| value.is_valid(0)).map(|v| &**v)
    }

    fn is_ansi(&self) -> bool {
        self.mode == Mode::Ansi
    }
}
