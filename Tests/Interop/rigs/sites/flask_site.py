"""Flask-Security with WebAuthn. Prints its origin, and keeps its data in the current folder."""

from pathlib import Path
from wsgiref.simple_server import make_server

from flask import Flask
from flask_security import Security, SQLAlchemyUserDatastore, current_user, hash_password
from flask_security.models import fsqla_v3
from flask_sqlalchemy import SQLAlchemy

app = Flask(__name__, instance_path=str(Path.cwd()))
app.config.update(
    SECRET_KEY="for tests only",
    SECURITY_PASSWORD_SALT="for tests only",
    SECURITY_EMAIL_VALIDATOR_ARGS={"check_deliverability": False},
    SECURITY_PASSWORD_HASH="plaintext",
    SECURITY_REGISTERABLE=True,
    SECURITY_SEND_REGISTER_EMAIL=False,
    SECURITY_WEBAUTHN=True,
    SQLALCHEMY_DATABASE_URI="sqlite:///flask.db",
    WTF_CSRF_ENABLED=False,
)
db = SQLAlchemy(app)
fsqla_v3.FsModels.set_db_info(db)


class Role(db.Model, fsqla_v3.FsRoleMixin):
    pass


class User(db.Model, fsqla_v3.FsUserMixin):
    def get_security_payload(self):
        return {"email": self.email}


class WebAuthn(db.Model, fsqla_v3.FsWebAuthnMixin):
    pass


security = Security(app, SQLAlchemyUserDatastore(db, User, Role, WebAuthn))


@app.get("/who")
def who():
    return current_user.email if current_user.is_authenticated else ""


if __name__ == "__main__":
    with app.app_context():
        db.create_all()
        security.datastore.create_user(email="alice@example.com", password=hash_password("correct horse battery"))
        db.session.commit()
    server = make_server("127.0.0.1", 0, app)
    print(f"http://localhost:{server.server_port} ready", flush=True)
    server.serve_forever()
