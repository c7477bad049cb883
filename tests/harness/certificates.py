"""A certificate authority, made with openssl."""
import tempfile
from pathlib import Path

from harness.support import run

NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2")


class Authority:
    def __init__(self, folder, name="ca"):
        self.folder = folder
        self.file, self.key = folder / f"{name}.pem", folder / f"{name}.key"
        run("openssl", "req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", "-out", self.file,
            "-keyout", self.key)

    def redate(self, certificate, since, until):
        """Signs it again with other dates, as 20200131000000Z. Only "openssl ca" can set those."""
        work = Path(tempfile.mkdtemp(dir=self.folder))
        (work / "index").touch()
        (work / "conf").write_text(
            "[ca]\ndefault_ca = ca\ndatabase = index\nserial = serial\nnew_certs_dir = .\n"
            "default_md = sha256\ncopy_extensions = copy\npolicy = any\n"
            "[any]\ncommonName = supplied\n")
        run("openssl", "x509", "-x509toreq", "-copy_extensions", "copy", "-in", certificate,
            "-key", certificate.with_suffix(".key"), "-out", work / "request")
        run("openssl", "ca", "-batch", "-notext", "-config", "conf", "-rand_serial",
            "-in", "request", "-keyfile", self.key, "-startdate", since, "-enddate", until,
            *(["-selfsign"] if certificate == self.file else ["-cert", self.file]),
            "-out", certificate, cwd=work)

    def issue(self, *hosts, name="host"):
        """Returns the keys of [daemon] for a certificate that is good for these names."""
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        names = ",".join(f"{'IP' if host[0].isdigit() else 'DNS'}:{host}" for host in hosts)
        run("openssl", "req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", "-CA", self.file,
            "-CAkey", self.key, "-addext", f"subjectAltName={names}",
            "-addext", "basicConstraints=CA:FALSE", "-out", certificate, "-keyout", key)
        return f"tls_cert = {certificate}\ntls_key = {key}\n"
