"""Where the commands of each page of the manual run. Only addresses and paths are changed."""

import getpass
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace

from frameworks import spark_settings
from lab.client import Client
from lab.gateway import REPOSITORY, Server, heddle_binary
from lab.hadoop_conf import write_conf
from lab.ports import HOST
from lab.secure import REALM
from lab.sites.packages import spark_home
from lab.toolchain import docker, docker_compose
from manual import blocks_of, lacking
from shell_jobs import submission

SERVERS = ("demo", "serve", "sim")
# An error status or a null must fail a sample. Variables and the folder last to the next command.
SCRIPT = """
set -eo pipefail
curl() {{ command curl --fail-with-body --noproxy '*' "$@"; }}
jq() {{ command jq -e "$@"; }}
{functions}
. {state}
before=$(export -p)
set -a
{line}
{{ export -p | grep -vxFf <(echo "$before") || true; printf 'cd %q\\n' "$PWD"; }} >> {state}
"""


class Stage:
    """A folder and a shell. The server that started last stands for port 8088."""

    def __init__(self, folder, cleanup):
        self.folder, self.cleanup = folder, cleanup
        self.server, self.exact, self.timeout = None, False, 120
        self.replacements, self.functions = {}, {}
        for name in ("router-config", "tests/queues"):
            shutil.copytree(REPOSITORY / name, folder / name)
        (folder / ".bin").mkdir()
        (folder / ".bin/heddle").symlink_to(heddle_binary())
        (folder / ".state").touch()
        self.environment = {"HOME": str(folder), "PATH": f"{folder}/.bin:{os.environ['PATH']}"}

    def start(self, *words):
        # An earlier server would write into this one's log.
        (self.folder / "heddle.log").unlink(missing_ok=True)
        self.server = Server(self.folder, [*words, f"--http={HOST}:0"], self.environment)
        self.cleanup.callback(self.server.kill)
        addresses = self.server.addresses
        self.environment["HEDDLE_URL"] = f"http://{addresses['http']}"
        for name in ("127.0.0.1", "localhost", "gateway.example.com", "gw.example.com"):
            self.replacements[f"{name}:8088"] = addresses["http"]
        if "control" in addresses:
            self.replacements["CONTROL"] = addresses["control"]
            self.replacements["SCHEDULER"] = addresses["scheduler"]
        return self.server

    def localize(self, text):
        for written, real in self.replacements.items():
            text = text.replace(written, str(real))
        return text

    def play(self, page):
        """Run a page's commands in their order. A whole config in it becomes heddle.toml."""
        for block in blocks_of(page):
            if block.language == "toml" and "[clusters." in block.text:
                (self.folder / "heddle.toml").write_text(self.localize(block.text))
            for command in block.commands() if block.is_shell and not block.is_long else []:
                if not command.is_run_by_ci:
                    self.run(command)

    def run(self, command):
        # The binary under test stands for the one that cargo would build.
        command = replace(command, line=command.line.replace("cargo run --", "heddle"))
        if command.words[0] == "heddle" and command.words[1] in SERVERS:
            words = shlex.join(command.words[1:])
            self.start(*shlex.split(self.checked(re.sub(r" --http \S+", "", words))))
            return
        output = self.shell(self.checked(command.line))
        missing = lacking(map(self.localize, command.shown), output, self.exact)
        assert missing is None, f"{command.line}\nshould print: {missing}\nbut prints:\n{output}"

    def checked(self, line):
        line = self.localize(line)
        hosts = re.findall(r"://([\w.-]+)", line) + re.findall(r"([\w.-]+\.example\.\w+):\d", line)
        assert set(hosts) <= {HOST}, f"stages.py has no stand-in for a host in: {line}"
        assert not re.search(r":80(88|30|32)\b", line), f"no server stands for the port in: {line}"
        return line

    def shell(self, line):
        functions = "\n".join(f"{name}() {{ {body}; }}" for name, body in self.functions.items())
        done = subprocess.run(
            [
                "bash",
                "-c",
                SCRIPT.format(functions=functions, state=self.folder / ".state", line=line),
            ],
            cwd=self.folder,
            env=os.environ | self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=self.timeout,
            check=False,
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout


def demo(stage, _):
    stage.start("demo")


def own_clusters(stage, _):
    """The clusters east and west, with no jobs, behind a gateway."""
    sims = {}
    for name in ("east", "west"):
        sims[name] = stage.start("sim", f"--nodes=w[1-2].{name}= res=8192:4").addresses["http"]
        stage.replacements[f"rm.{name}:8088"] = sims[name]
    web = {"yarn.resourcemanager.webapp.address": sims["west"]}
    write_conf(stage.folder / "west", {"yarn-site.xml": web})
    stage.replacements["/etc/hadoop/west"] = stage.folder / "west"
    stage.start("serve", *(f"--cluster={name}={address}" for name, address in sims.items()))


def yarn_command(stage):
    """The lab has Hadoop's jars, but not its scripts. The config is in the folder `conf`."""
    client = Client(stage.folder / "conf")
    cases = "".join(
        f'{name}) shift; {shlex.join(client.command(name))} "$@";; '
        for name in ("application", "rmadmin")
    )
    stage.functions["yarn"] = f"case $1 in {cases}*) false;; esac"


def first_job(stage, request):
    """The demo, and then two real clusters and Spark."""
    demo(stage, request)
    clusters = request.getfixturevalue("working").clusters
    stage.replacements |= {
        "rm.east:8088": clusters["east"].rms[0].http,
        "rm.west:8088": clusters["south"].rms[0].http,
        "/etc/hadoop/conf": clusters["east"].conf,
    }
    settings = spark_settings(stage.folder)
    defaults = "".join(f"spark.{key} {value}\n" for key, value in settings.items())
    (stage.folder / "spark-defaults.conf").write_text(defaults)
    stage.environment |= {
        "HADOOP_USER_NAME": getpass.getuser(),
        "PATH": f"{spark_home()}/bin:{stage.environment['PATH']}",
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_CONF_DIR": str(stage.folder),
        "SPARK_HOME": str(spark_home()),
        "SPARK_LOCAL_IP": HOST,
    }
    stage.timeout = 900


def submit(stage, **fields):
    rest = stage.server.rest("alice")
    app = rest.call("POST", "apps/new-application")["application-id"]
    rest.call("POST", "apps", submission(app, "sample") | fields)
    return app


def operations(stage, request):
    own_clusters(stage, request)
    stage.server.rest("alice").call("PUT", f"apps/{submit(stage)}/state", {"state": "KILLED"})
    stage.shell("heddle client-config --url $HEDDLE_URL --out conf")
    yarn_command(stage)


def routing(stage, request):
    demo(stage, request)
    submit(stage, queue="ml", **{"application-type": "TEZ"})


def plan(stage, _):
    stage.exact = True


def clients(stage, request):
    demo(stage, request)
    yarn_command(stage)


def sites(stage, request):
    own_clusters(stage, request)
    members = "".join(
        f'[clusters.{name}]\nresource_managers = ["http://rm.{name}:8088"]\n'
        for name in ("east", "west")
    )
    (stage.folder / "heddle.toml").write_text(stage.localize(members))


def deployment(stage, request):
    """Root's commands change a folder that stands for `/`. Docker's go as far as the engine."""
    demo(stage, request)
    root = stage.folder / "root"
    (root / "etc").mkdir(parents=True)
    for name in ("passwd", "group"):
        (root / "etc" / name).touch()
    shutil.copytree(
        stage.folder / "router-config", root / stage.folder.relative_to("/") / "router-config"
    )
    for name in ("Dockerfile", "docker-compose.yml"):
        shutil.copy(REPOSITORY / name, stage.folder)
    plugins = stage.folder / ".docker/cli-plugins"
    plugins.mkdir(parents=True)
    (plugins / "docker-compose").symlink_to(docker_compose())
    stage.environment |= {"DOCKER_HOST": f"unix://{stage.folder}/absent", "DOCKER_CONTEXT": ""}
    stage.environment["PATH"] += ":/usr/sbin"
    stage.replacements |= {f"{port}:{port}": port for port in (8088, 8032, 8030)}
    # Even with --root, this flag would turn to the machine's own systemd.
    stage.replacements[" --now"] = ""
    enabled = root / "etc/systemd/system/multi-user.target.wants/heddle.service"
    stage.functions |= {
        "docker": f'said=$({docker()} "$@" 2>&1) || echo "$said"; [[ $said == *connect*/absent* ]]',
        "useradd": f'command useradd --prefix {root} "$@"; grep ^heddle: {root}/etc/passwd',
        "systemctl": f'command systemctl --root {root} "$@"; test -L {enabled}',
    }


def router(stage, request):
    stage.replacements["zk1.example.com:2181"] = request.getfixturevalue("federated").zookeeper


def kerberos(stage, request):
    """The page's own keytab and config, in the secured lab's realm."""
    lab = request.getfixturevalue("secured")
    tls, realm = lab.authority.folder, lab.realm
    stage.environment |= realm.environment() | {"KRB5CCNAME": f"FILE:{stage.folder}/.tickets"}
    stage.environment["PATH"] += ":/usr/sbin"
    stage.functions |= {
        "kadmin": 'kadmin.local -p admin "$@"',
        "kinit": f'command kinit -kt {realm.folder}/"$1".keytab "$1"',
    }
    for written, real in (("gw.pem", "server.pem"), ("gw.key", "server.key"), ("ca.pem", "ca.pem")):
        shutil.copy(tls / real, stage.folder / written)
    stage.replacements |= {
        "https://rm.east.example.com:8090": lab.clusters["east"].urls[0],
        "EXAMPLE.COM": REALM,
        # A TLS handshake with a JVM can take long on a busy machine.
        "[operators]": '[limits]\nconnect_timeout = "10s"\n[operators]',
    }
    # Callers ask for the host that they dial.
    realm.administer(f"ktadd -norandkey -k {stage.folder}/heddle.keytab HTTP/{HOST}")


def tokens(stage, request):
    kerberos(stage, request)
    stage.play("security.md")
    stage.environment["CURL_CA_BUNDLE"] = str(stage.folder / "ca.pem")


STAGES = {
    "README.md": own_clusters,
    "clients.md": clients,
    "configuration.md": own_clusters,
    "deployment.md": deployment,
    "getting-started.md": first_job,
    "migrating.md": router,
    "operations.md": operations,
    "plan.md": plan,
    "routing.md": routing,
    "security.md": kerberos,
    "sites.md": sites,
    "tokens.md": tokens,
}
