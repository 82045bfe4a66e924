
7
xPlaceholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
9
x_1Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
=
x_2Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ	
=
x_3Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ	

DigammaDigammax*
T0

LgammaLgammax*
T0

ErfinvErfinvx*
T0

NdtriNdtrix*
T0
"
BesselI0BesselI0x_1*
T0
$
	BesselI0e	BesselI0ex_1*
T0
"
BesselI1BesselI1x_1*
T0
$
	BesselI1e	BesselI1ex_1*
T0
"
BesselJ0BesselJ0x_1*
T0
"
BesselJ1BesselJ1x_1*
T0
"
BesselK0BesselK0x_1*
T0
$
	BesselK0e	BesselK0ex_1*
T0
"
BesselK1BesselK1x_1*
T0
$
	BesselK1e	BesselK1ex_1*
T0
"
BesselY0BesselY0x_1*
T0
#
IgammaIgammax_2x_3*
T0
%
IgammacIgammacx_2x_3*
T0

ZetaZetax_2x_3*
T0
)
	Polygamma	Polygammax_2x_3*
T0
A
x_4Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
A
x_5Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
A
x_6Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
*
BetaincBetaincx_4x_5x_6*
T0
9
x_7Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
9
x_8Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
=
x_9Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ	
>
x_10Placeholder*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ	
"
	Digamma_1Digammax_7*
T0
 
Lgamma_1Lgammax_7*
T0
 
Erfinv_1Erfinvx_7*
T0

Ndtri_1Ndtrix_7*
T0
$

BesselI0_1BesselI0x_8*
T0
&
BesselI0e_1	BesselI0ex_8*
T0
$

BesselI1_1BesselI1x_8*
T0
&
BesselI1e_1	BesselI1ex_8*
T0
$

BesselJ0_1BesselJ0x_8*
T0
$

BesselJ1_1BesselJ1x_8*
T0
$

BesselK0_1BesselK0x_8*
T0
&
BesselK0e_1	BesselK0ex_8*
T0
$

BesselK1_1BesselK1x_8*
T0
&
BesselK1e_1	BesselK1ex_8*
T0
$

BesselY0_1BesselY0x_8*
T0
"
BesselY1BesselY1x_8*
T0
&
Igamma_1Igammax_9x_10*
T0
(
	Igammac_1Igammacx_9x_10*
T0
"
Zeta_1Zetax_9x_10*
T0
,
Polygamma_1	Polygammax_9x_10*
T0
B
x_11Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
B
x_12Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
B
x_13Placeholder*
dtype0* 
shape:ÿÿÿÿÿÿÿÿÿ
/
	Betainc_1Betaincx_11x_12x_13*
T0"ª