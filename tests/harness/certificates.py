"""A certificate authority, made with openssl."""
import shutil
import tempfile
from pathlib import Path

from harness.support import run

NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes")


class Authority:
    def __init__(self, folder, name="ca"):
        self.folder = folder
        self.file, self.key = folder / f"{name}.pem", folder / f"{name}.key"
        self.make(name, "basicConstraints = critical, CA:TRUE", "keyUsage = keyCertSign")

    def make(self, name, *extensions):
        certificate = self.folder / f"{name}.pem"
        certificate.with_suffix(".extensions").write_text("\n".join(
            (*extensions, "subjectKeyIdentifier = hash", "authorityKeyIdentifier = keyid", "")))
        run("openssl", "req", *NEW_KEY, "-subj", f"/CN={name}", "-out", f"{name}.request",
            "-keyout", f"{name}.key", cwd=self.folder)
        # Long enough that WarmwireCertificateExpiring stays quiet.
        self.sign(certificate, "-days", 30)

    def sign(self, certificate, *dates):
        """Only "openssl ca" can set any dates, and signs alike in OpenSSL 1.1 and 3."""
        work = Path(tempfile.mkdtemp(dir=self.folder))
        (work / "index").touch()
        (work / "conf").write_text(
            "[ca]\ndefault_ca = ca\ndatabase = index\nserial = serial\nnew_certs_dir = .\n"
            "default_md = sha256\npolicy = any\n[any]\ncommonName = supplied\n")
        run("openssl", "ca", "-batch", "-notext", "-config", "conf", "-rand_serial", *dates,
            "-in", certificate.with_suffix(".request"), "-keyfile", self.key,
            "-extfile", certificate.with_suffix(".extensions"),
            *(["-selfsign"] if certificate == self.file else ["-cert", self.file]),
            "-out", certificate, cwd=work)
        shutil.rmtree(work)

    def redate(self, certificate, since, until):
        """Signs it again with other dates, as 20200131000000Z."""
        self.sign(certificate, "-startdate", since, "-enddate", until)

    def issue(self, *hosts, name="host"):
        """Returns the keys of [daemon] for a certificate that is good for these names."""
        names = ",".join(f"{'IP' if host[0].isdigit() else 'DNS'}:{host}" for host in hosts)
        self.make(name, f"subjectAltName = {names}", "basicConstraints = CA:FALSE")
        return f"tls_cert = {self.folder}/{name}.pem\ntls_key = {self.folder}/{name}.key\n"
