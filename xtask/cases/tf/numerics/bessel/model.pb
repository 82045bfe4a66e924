
7
xPlaceholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
 
BesselI0BesselI0x*
T0
"
	BesselI0e	BesselI0ex*
T0
 
BesselI1BesselI1x*
T0
"
	BesselI1e	BesselI1ex*
T0
 
BesselJ0BesselJ0x*
T0
 
BesselJ1BesselJ1x*
T0
 
BesselK0BesselK0x*
T0
"
	BesselK0e	BesselK0ex*
T0
 
BesselK1BesselK1x*
T0
"
	BesselK1e	BesselK1ex*
T0
 
BesselY0BesselY0x*
T0
 
BesselY1BesselY1x*
T0
9
x_1Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
$

BesselI0_1BesselI0x_1*
T0
&
BesselI0e_1	BesselI0ex_1*
T0
$

BesselI1_1BesselI1x_1*
T0
&
BesselI1e_1	BesselI1ex_1*
T0
$

BesselJ0_1BesselJ0x_1*
T0
$

BesselJ1_1BesselJ1x_1*
T0
$

BesselK0_1BesselK0x_1*
T0
&
BesselK0e_1	BesselK0ex_1*
T0
$

BesselK1_1BesselK1x_1*
T0
&
BesselK1e_1	BesselK1ex_1*
T0
$

BesselY0_1BesselY0x_1*
T0
$

BesselY1_1BesselY1x_1*
T0
9
x_2Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
$

BesselI0_2BesselI0x_2*
T0
&
BesselI0e_2	BesselI0ex_2*
T0
$

BesselI1_2BesselI1x_2*
T0
&
BesselI1e_2	BesselI1ex_2*
T0
$

BesselJ0_2BesselJ0x_2*
T0
$

BesselJ1_2BesselJ1x_2*
T0"ª