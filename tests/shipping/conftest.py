import pytest
from building import BUILD, Installation, run


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The contents of the Debian package, unpacked outside the checkout."""
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("*.deb")
    run("dpkg-deb", "--extract", package, folder / "root")
    return Installation(folder / "root/usr")
