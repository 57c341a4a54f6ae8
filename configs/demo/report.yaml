# One page on everything above: open demo/report.html in a browser.
runs: [demo/herd, demo/folds, demo/bayesc, demo/crossvalidation, demo/accuracy]
title: A simulated herd
out: demo/report
