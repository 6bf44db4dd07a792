<!DOCTYPE html>
<html lang="en">
<title><?= htmlspecialchars($title) ?></title>
<h1><?= htmlspecialchars($title) ?></h1>
<ul>
<?php foreach ($lines as $line) : ?>
    <li><?= htmlspecialchars($line) ?></li>
<?php endforeach ?>
</ul>
</html>
