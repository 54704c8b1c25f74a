use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use miette::{IntoDiagnostic, Result, miette};
use remit_authority::state;
use remit_core::Traffic;
use remit_core::feeds::Feed;
use remit_core::text::escaped;
use remit_deploy::envoy::{self, Envoy, Roots};
use remit_deploy::kubernetes::{self, IMAGE_FOLDER, Image, envoy_gateway, istio};
use remit_deploy::{Error, Files, Gateway, KeyChoice, Origin, Upstream, kong};
use remit_policy::Loaded;
use serde_json::json;

use crate::input;
use crate::options::{Carriage, Exit, Output, PolicyFile, StateDir};

const SYSTEM_ROOTS: [&str; 3] = [envoy::IMAGE_ROOTS, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/// Write the filter, its configuration, and all that a gateway needs to run it
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  remit build --out dist --upstream https://api.anthropic.com\n  \
    remit build --out dist --traffic mcp --server github --upstream http://127.0.0.1:3000\n  \
    remit build --out dist --for istio --image registry.example/remit --gateway llm")]
pub struct Args {
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The gateway that will run it
    #[arg(long = "for", value_name = "HOST", default_value = "envoy")]
    host: Host,
    /// Where allowed requests go, on Envoy and Kong [default: http://127.0.0.1:8080]
    #[arg(long, value_name = "URL")]
    upstream: Option<Upstream>,
    #[command(flatten)]
    carriage: Carriage,
    /// Where the gateway will find the folder, if not where it is written
    #[arg(long, value_name = "DIR")]
    mount: Option<PathBuf>,
    /// Verify https servers against these certificates, in PEM, and not the system's
    #[arg(long, value_name = "FILE")]
    ca_cert: Option<PathBuf>,
    /// The gateway's secret from `remit client add` [default: the one that `remit init` made]
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    #[command(flatten)]
    envoy: EnvoyArgs,
    #[command(flatten)]
    kubernetes: KubernetesArgs,
    #[command(flatten)]
    policy: PolicyFile,
    #[command(flatten)]
    state: StateDir,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "For envoy")]
struct EnvoyArgs {
    /// Where agents connect [default: 127.0.0.1:10000]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Serve https with this certificate chain. Envoy reads the file, which is not copied
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, likewise
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The admin port, on loopback [default: 9901]
    #[arg(long, value_name = "PORT")]
    admin_port: Option<u16>,
    /// Also serve /stats/prometheus and /ready here
    #[arg(long, value_name = "ADDR")]
    metrics: Option<SocketAddr>,
    /// Send spans to this OpenTelemetry collector, over HTTP
    #[arg(long, value_name = "URL")]
    otlp: Option<Upstream>,
    /// The variable of Envoy's environment that holds the upstream's key [default: the provider's own]
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// The header that carries that key [default: the provider's own]
    #[arg(long, value_name = "NAME")]
    key_header: Option<String>,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "For istio and envoy-gateway")]
struct KubernetesArgs {
    /// The repository that the module's image will be pushed to [default: registry.example/remit]
    #[arg(long, value_name = "REPOSITORY")]
    image: Option<String>,
    /// The Gateway's namespace [default: default]
    #[arg(long)]
    namespace: Option<String>,
    /// The Gateway's name [default: agents]
    #[arg(long, value_name = "NAME")]
    gateway: Option<String>,
    /// For envoy-gateway, the HTTPRoute's name [default: the Gateway's]
    #[arg(long, value_name = "NAME")]
    route: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Host {
    Envoy,
    Kong,
    Istio,
    EnvoyGateway,
}

/// The files, and the commands that put them to use.
type Built = std::result::Result<(Files, Vec<String>), Error>;

pub fn run(args: Args) -> Result<Exit> {
    let loaded = remit_policy::load(&args.policy.path)?;
    let gateway = Gateway {
        document: loaded.policy.document().clone(),
        settings: args.carriage.settings(Traffic::Model),
        ..Gateway::default()
    };
    args.check_flags(&gateway)?;
    let folder = std::path::absolute(args.mount.as_ref().unwrap_or(&args.out)).into_diagnostic()?;
    let roots = args.ca_cert.as_deref().map(certificates).transpose()?;
    let built = match args.host {
        Host::Envoy => args.for_envoy(&args.with_secrets(gateway, &loaded)?, folder, roots),
        Host::Kong => kong::files(
            &args.with_secrets(gateway, &loaded)?,
            &args.upstream.clone().unwrap_or_default(),
            &folder,
        )
        .map(|files| (files, vec![format!("kong start --conf {}", word(&folder.join(kong::SETTINGS_FILE)))])),
        Host::Istio | Host::EnvoyGateway => args.for_kubernetes(&gateway, roots),
    };
    let (files, next) = built.map_err(|error| match error {
        Error::Policy(faults) => crate::plugins::in_policy(&loaded, faults).into(),
        _ => miette::Report::from_err(error),
    })?;
    files.write(&args.out).into_diagnostic()?;

    let (version, names) = (loaded.policy.version(), Vec::from_iter(files.names()));
    args.output.show(&json!({"policyVersion": version, "files": names, "next": next}), || {
        format!(
            "Wrote {} files to {} (policy {version}). Next:\n  {}",
            names.len(),
            word(&args.out),
            next.join("\n  ")
        )
    })
}

impl Args {
    /// A flag that a host would ignore is an error, as its user relies on it.
    fn check_flags(&self, gateway: &Gateway) -> Result<()> {
        let is_kubernetes = matches!(self.host, Host::Istio | Host::EnvoyGateway);
        let misfits = [
            (
                self.host != Host::Envoy && self.envoy != EnvoyArgs::default(),
                "--listen, --tls-*, --admin-port, --metrics, --otlp and --key-* need --for envoy",
            ),
            (
                !is_kubernetes && self.kubernetes != KubernetesArgs::default(),
                "--image, --namespace, --gateway and --route need --for istio or envoy-gateway",
            ),
            (
                self.host == Host::Istio && self.kubernetes.route.is_some(),
                "Istio runs the filter on a whole Gateway, so --route does not apply",
            ),
            (
                is_kubernetes && (self.mount.is_some() || self.secret_file.is_some()),
                "a manifest holds no path and no secret, so --mount and --secret-file do not apply",
            ),
            (
                self.host == Host::Kong && self.ca_cert.is_some(),
                "Kong takes its roots from `lua_ssl_trusted_certificate`, not --ca-cert",
            ),
            (
                gateway.settings.traffic == Traffic::Egress && self.upstream.is_some(),
                "egress goes to the pinned remotes, so --upstream does not apply",
            ),
        ];
        if is_kubernetes && self.upstream.is_some() {
            eprintln!("note: --upstream is not used; the cluster's own HTTPRoute says where requests go");
        }
        misfits.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, cause)| Err(miette!("{cause}")))
    }

    fn with_secrets(&self, mut gateway: Gateway, loaded: &Loaded) -> Result<Gateway> {
        for (feed, url) in Feed::all(loaded.policy.document()).filter(|_| !gateway.settings.anonymous) {
            let file = match feed {
                Feed::Directory => {
                    let beside_policy = loaded.folder.join(&self.state.path).join(state::GATEWAY_SECRET);
                    let own = Some(self.state.path.join(state::GATEWAY_SECRET)).filter(|file| file.exists());
                    self.secret_file.clone().or(own).or(Some(beside_policy))
                }
                Feed::Revocations(index) => gateway.document.issuers[index]
                    .revocations_token_file
                    .as_ref()
                    .map(|file| loaded.folder.join(file)),
                Feed::KeySet(_) => None,
            };
            let secret = file.as_deref().map(state::read_secret).transpose().map_err(|error| {
                let help = "for the authority, `remit client add NAME --scope directory,spend` makes one for --secret-file";
                miette!(help = help, "the gateway needs a secret to poll `{}`: {error}", feed.rule())
            })?;
            gateway.secrets.extend(secret.map(|secret| (url.to_owned(), secret)));
        }
        Ok(gateway)
    }

    fn for_envoy(&self, gateway: &Gateway, folder: PathBuf, roots: Option<String>) -> Built {
        let (flags, usual) = (&self.envoy, envoy::Options::new(&folder));
        let system =
            SYSTEM_ROOTS.into_iter().find(|bundle| self.mount.is_none() && Path::new(bundle).exists());
        let absolute = |file: &Option<PathBuf>| std::path::absolute(file.as_ref()?).ok();
        let options = envoy::Options {
            tls: absolute(&flags.tls_cert).zip(absolute(&flags.tls_key)),
            upstream: self.upstream.clone().unwrap_or_default(),
            key: KeyChoice { variable: flags.key_env.clone(), header: flags.key_header.clone() },
            roots: roots
                .map_or_else(|| Roots::System(system.unwrap_or(envoy::IMAGE_ROOTS).into()), Roots::Pem),
            listen: flags.listen.unwrap_or(usual.listen),
            admin_port: flags.admin_port.unwrap_or(usual.admin_port),
            metrics: flags.metrics,
            otlp: flags.otlp.clone(),
            ..usual
        };
        let built = Envoy::new(gateway, &options)?;
        let key = built
            .key
            .as_ref()
            .map(|key| format!(", with the upstream's key in {}", key.variable))
            .unwrap_or_default();
        Ok((
            built.files()?,
            vec![format!(
                "envoy -c {}  # on {}{key}",
                word(&folder.join(envoy::STATIC_FILE)),
                options.listen
            )],
        ))
    }

    fn for_kubernetes(&self, gateway: &Gateway, roots: Option<String>) -> Built {
        let given = |flag: &Option<String>, usual: &str| flag.clone().unwrap_or_else(|| usual.into());
        let KubernetesArgs { image, namespace, gateway: name, route } = &self.kubernetes;
        let options = kubernetes::Options {
            repository: given(image, "registry.example/remit"),
            namespace: given(namespace, "default"),
            route: given(route, &given(name, "agents")),
            gateway: given(name, "agents"),
            roots,
        };
        let (files, manifest, remark) = match self.host {
            Host::Istio => (
                istio::files(gateway, &options)?,
                istio::PLUGIN_FILE,
                format!("or {}, but not both", istio::EXTENSION_FILE),
            ),
            _ => {
                let remark = format!(
                    "and set the Gateway's infrastructure.parametersRef to the EnvoyProxy remit-{}",
                    options.gateway
                );
                (envoy_gateway::files(gateway, &options)?, envoy_gateway::FILE, remark)
            }
        };
        for (feed, _) in Feed::all(&gateway.document)
            .filter(|(_, url)| Origin::of(url).is_ok_and(|origin| origin.is_loopback()))
        {
            eprintln!(
                "warning: `{}` is on loopback, which in a cluster is the gateway's own pod",
                feed.rule()
            );
        }
        let (manifest, tag) = (word(&self.out.join(manifest)), Image::of_filter(gateway.settings.traffic)?.tag());
        let variables = Vec::from_iter(
            kubernetes::secret_variables(gateway).into_iter().map(|(_, name)| format!("${name}")),
        );
        let apply = match variables.join(" ") {
            none if none.is_empty() => format!("kubectl apply -f {manifest}"),
            variables => format!("envsubst '{variables}' < {manifest} | kubectl apply -f -"),
        };
        let push = format!(
            "skopeo copy --preserve-digests oci:{}:{tag} docker://{}:{tag}",
            word(&self.out.join(IMAGE_FOLDER)),
            options.repository
        );
        Ok((files, vec![push, format!("{apply}  # {remark}")]))
    }
}

fn certificates(file: &Path) -> Result<String> {
    let text = String::from_utf8_lossy(remit_core::without_bom(&input::read(file, 4 << 20)?)).into_owned();
    if text.contains("PRIVATE KEY-----") || !text.contains("-----BEGIN CERTIFICATE-----") {
        return Err(input::unreadable(file, "it must hold certificates in PEM, and no private key"));
    }
    Ok(text)
}

/// A path as one word of a shell command.
fn word(path: &Path) -> String {
    let text = escaped(&path.to_string_lossy());
    shlex::try_quote(&text).map_or(text.clone(), Into::into)
}
