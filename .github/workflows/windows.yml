# Runs on real Windows what .ci/run can only run under Wine.
name: Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  cross-build:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Build the program and its tests
        shell: bash
        run: |
          scripts/build --windows
          cmake --build build/windows --target unit_tests
      - uses: actions/upload-artifact@v4
        with:
          name: programs
          path: |
            build/windows/etwlens.exe
            build/windows/tests/*_tests.exe

  windows:
    needs: cross-build
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2022, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        id: programs
        with:
          name: programs
          path: build/windows
      - name: Unit tests
        shell: pwsh
        run: |
          $failed = $false
          foreach ($tests in Get-Item build/windows/tests/*_tests.exe) {
            & $tests
            if ($LASTEXITCODE -ne 0) { $failed = $true }
          }
          exit [int]$failed
      - name: The service
        if: ${{ !cancelled() && steps.programs.outcome == 'success' }}
        env:
          ETWLENS_BINARY: build/windows/etwlens.exe
          ETWLENS_INSTALL_SERVICE: "1"
        run: python -m unittest discover --verbose --start-directory tests/e2e --pattern test_windows_service.py
      - name: Doctor
        if: ${{ !cancelled() && steps.programs.outcome == 'success' }}
        run: build/windows/etwlens.exe doctor --output doctor.txt
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: doctor-${{ matrix.os }}
          path: doctor.txt

  msvc:
    name: MSVC (untested, may fail)
    runs-on: windows-2022
    continue-on-error: true
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - name: Install esbuild
        run: npm install --global esbuild@0.17.19
      - name: Build and test
        shell: cmd
        run: |
          set "vswhere=%ProgramFiles(x86)%\Microsoft Visual Studio\Installer\vswhere.exe"
          for /f "delims=" %%f in ('"%vswhere%" -latest -property installationPath') do call "%%f\VC\Auxiliary\Build\vcvars64.bat"
          set "VCPKG_ROOT=%VCPKG_INSTALLATION_ROOT%"
          set "PATH=%ProgramFiles%\Git\usr\bin;%PATH%"
          cmake --preset msvc && cmake --build build/msvc && ctest --test-dir build/msvc --output-on-failure
