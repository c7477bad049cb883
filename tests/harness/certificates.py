"""A certificate authority, made with openssl."""
from harness.support import run

NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2")


class Authority:
    def __init__(self, folder, name="ca"):
        self.folder = folder
        self.file, self.key = folder / f"{name}.pem", folder / f"{name}.key"
        run("openssl", "req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", "-out", self.file,
            "-keyout", self.key)

    def issue(self, *hosts, name="host"):
        """Returns the keys of [daemon] for a certificate that is good for these names."""
        certificate, key = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        names = ",".join(f"{'IP' if host[0].isdigit() else 'DNS'}:{host}" for host in hosts)
        run("openssl", "req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", "-CA", self.file,
            "-CAkey", self.key, "-addext", f"subjectAltName={names}",
            "-addext", "basicConstraints=CA:FALSE", "-out", certificate, "-keyout", key)
        return f"tls_cert = {certificate}\ntls_key = {key}\n"
