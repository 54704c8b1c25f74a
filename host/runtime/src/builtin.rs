//! The built-in components, each with its `policy` resource.

use wasmtime::component::{InstancePre, ResourceAny};

use crate::bindings::{delegation, each, egress, tool_deny};
use crate::pool::Source;
use crate::sandbox::{Meter, Store};
use crate::{Error, feeds};

pub trait Builtin: Sized {
    const NAME: &str;

    fn load(store: &mut Store, component: &InstancePre<Meter>, source: &Source) -> wasmtime::Result<Self>;
}

macro_rules! builtin {
    ($type:ident, $name:literal, $interface:ident $(, $field:ident: $state:ty)?) => {
        pub struct $type {
            pub guest: $interface::Guest,
            pub policy: ResourceAny,
            $(pub $field: $state,)?
        }

        impl Builtin for $type {
            const NAME: &str = $name;

            fn load(store: &mut Store, component: &InstancePre<Meter>, source: &Source) -> wasmtime::Result<Self> {
                let instance = component.instantiate(&mut *store)?;
                let guest = $interface::GuestIndices::new(component)?.load(&mut *store, &instance)?;
                let policy = guest.policy().call_load(store, &source.json, &source.settings)?;
                let policy = policy.map_err(|faults| Error::Policy(each(faults)))?;
                Ok(Self { guest, policy, $($field: <$state>::default(),)? })
            }
        }
    };
}

builtin!(Delegation, "delegation", delegation, feeds: feeds::Snapshot);
builtin!(ToolDeny, "tool-deny", tool_deny);
builtin!(Egress, "egress", egress);
