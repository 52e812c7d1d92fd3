//! The native functions, one file per family. Each family's `bind` picks a kernel by name and types.

mod arithmetic;
mod array;
pub mod bloom;
mod cast;
mod comparison;
mod csv;
mod datetime;
mod decimal;
mod encoding;
mod fdlibm;
pub mod hash;
mod json;
mod map;
mod math;
mod pattern;
pub mod percentile;
mod printing;
mod regexp;
mod set;
mod spelling;
mod string;
mod url;
mod zone;

use ferro_vector::{Array, DataType, Error, Field, Result};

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
            math::bind,
            array::bind,
            set::bind,
            map::bind,
            pattern::bind,
            regexp::bind,
            encoding::bind,
            url::bind,
            json::bind,
            csv::bind,
            percentile::bind,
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

    fn text(&self, argument: usize) -> Option<&str> {
        str::from_utf8(self.literal(argument)?.bytes(0)).ok()
    }

    fn zone(&self, argument: usize) -> Option<zone::Zone> {
        zone::Zone::parse(self.literal(argument)?.bytes(0))
    }

    /// A type, with the names of its fields from the arguments that begin at `first`.
    fn field(&self, data_type: DataType, first: usize) -> Field {
        let mut names = (first..).map_while(|argument| Some(self.text(argument)?.into()));
        Field::new(String::new(), data_type, &mut names)
    }

    fn is_ansi(&self) -> bool {
        self.mode == Mode::Ansi
    }
}
